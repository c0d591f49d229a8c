#pragma once

#include "checkpoint/plan/variant.h"
#include "model/expert_blocks.h"
#include "model/layer_source.h"
#include "ops/score.h"

namespace winnow {

// One block of a layer, with its weights loaded.
struct LoadedBlock {
  TapFunction tap;      // its connection to the streams; empty if there is one stream
  Tensor gain;          // [hidden]: of the RMS norm before the block; undefined if there is none
  BlockFunction input;  // from Block::LoadInput(); mostly empty
  BlockFunction run;    // empty in a model's ending
  Tensor output_gain;   // [hidden]: of the RMS norm after the block; mostly undefined
};

// One decoder layer of a variant, loaded for a runtime.
struct LayerWeights {
  // The trunk: all of the layer but its router and routed experts. Every variant of a checkpoint
  // has the same trunk.
  std::vector<LoadedBlock> blocks;

  Router router;  // its weight is undefined in a dense layer
  ExpertBlocks experts;
};

// Returns whether the runtime computes directly on the memory-mapped weights, which are of type
// `stored`, so that loading them copies nothing.
bool StaysMapped(const ModelConfig& config, at::ScalarType stored, const Runtime& runtime);

// Loads a layer's blocks from `source`, and leaves its router and experts empty.
LayerWeights LoadTrunk(const LayerSource& source, int layer);
// Loads the blocks of one of the variant's layers, and leaves its router and experts empty.
LayerWeights LoadTrunk(const Variant& variant, int layer, const Runtime& runtime);
// Loads what turns the residual streams into the head's input, for FinalStates().
LoadedBlock LoadEnding(const Checkpoint& checkpoint, const Runtime& runtime);
// Loads the router of one of the variant's MoE layers, with its biases and its slots' experts.
Router LoadRouter(const Variant& variant, int layer, const Runtime& runtime);
// Loads the experts [first, end) of one layer, as the variant's plan has them.
ExpertBank LoadExperts(const Variant& variant, int layer, int64_t first, int64_t end,
                       const Runtime& runtime);
// Loads the output head, which turns final hidden states into logits.
Head LoadHead(const Checkpoint& checkpoint, const Runtime& runtime);

}  // namespace winnow
