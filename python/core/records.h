// The structs that Python sees as dataclasses, which are copied field by field.
#pragma once

#include "model/moe_block.h"
#include "python/core/casters.h"
#include "strategy/checker.h"
#include "strategy/neuron_criterion.h"
#include "strategy/repair.h"
#include "strategy/strategy.h"

namespace winnow::python {

// clang-format off
WINNOW_RECORD(Expert, "plans", "Expert", visit("gate", record.gate); visit("up", record.up);
  visit("down", record.down); visit("gate_bias", record.gate_bias);
  visit("up_bias", record.up_bias); visit("down_bias", record.down_bias););
WINNOW_RECORD(Copy, "plans", "Copy", visit("source", record.source););
WINNOW_RECORD(Blend, "plans", "Blend", visit("sources", record.sources);
  visit("weights", record.weights); visit("permutations", record.permutations););
WINNOW_RECORD(Fitted, "plans", "Fitted", visit("sources", record.sources);
  visit("tensors", record.tensors););
WINNOW_RECORD(Slot, "plans", "Slot", visit("router_row", record.router_row);
  visit("expert", record.expert););
WINNOW_RECORD(LayerPlan, "plans", "LayerPlan", visit("experts", record.experts);
  visit("slots", record.slots); visit("router", record.router););
WINNOW_RECORD(Proposal, "plans", "Proposal", visit("layers", record.layers);
  visit("remarks", record.remarks); visit("choice", record.choice); visit("losses", record.losses);
  visit("width", record.width););
WINNOW_RECORD(MoeShape, "plans", "MoeShape", visit("experts", record.experts);
  visit("top_k", record.top_k); visit("hidden", record.hidden); visit("width", record.width);
  visit("router_groups", record.router_groups););
WINNOW_RECORD(LayerShape, "plans", "LayerShape", visit("experts", record.experts);
  visit("width", record.width););
WINNOW_RECORD(Budget, "plans", "Budget", visit("keep", record.keep); visit("seed", record.seed);
  visit("shapes", record.shapes););
WINNOW_RECORD(Narrowing, "plans", "Narrowing", visit("experts", record.experts);
  visit("width", record.width); visit("width_multiple", record.width_multiple);
  visit("neurons", record.neurons); visit("tokens", record.tokens););
WINNOW_RECORD(KeptNeurons, "plans", "KeptNeurons", visit("neurons", record.neurons);
  visit("down", record.down););
WINNOW_RECORD(Routing, "batches", "Routing", visit("selected", record.selected);
  visit("gates", record.gates); visit("rows", record.rows); visit("sources", record.sources);
  visit("ends", record.ends););
WINNOW_RECORD(RoutedStatistics, "batches", "RoutedStatistics", visit("norms", record.norms);
  visit("count", record.count); visit("norm", record.norm);
  visit("gated_norm", record.gated_norm););
WINNOW_RECORD(BlockGradients, "batches", "BlockGradients", visit("experts", record.experts);
  visit("router", record.router););
WINNOW_RECORD(Examples, "batches", "Examples", visit("x", record.x); visit("target", record.target);
  visit("weights", record.weights); visit("first", record.first););
WINNOW_RECORD(RepairSize, "batches", "RepairSize", visit("experts", record.experts);
  visit("tokens", record.tokens); visit("room", record.room););
WINNOW_RECORD(TaskAnswer, "metrics", "TaskAnswer", visit("text", record.text);
  visit("raw", record.raw););
WINNOW_RECORD(Mark, "metrics", "Mark", visit("score", record.score); visit("found", record.found););
// clang-format on

}  // namespace winnow::python
