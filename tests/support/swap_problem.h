// A seeded random layer, for the tests and the benchmark of the swap search.
#pragma once

#include "model/layer_weights.h"
#include "ops/kernel_problem.h"
#include "pruning/layer_outputs.h"
#include "strategy/saliency.h"

namespace winnow {

struct SwapProblem {
  SwapProblem(const MoeShape& shape, int64_t tokens, const RouterRule& rule = {},
              bool selection_bias = false)
      : inputs({.hidden = shape.hidden, .width = shape.width}, at::kFloat, {}),
        x(inputs.Values({tokens, shape.hidden}, 2)),
        layer(RandomLayer(shape, rule, selection_bias)),
        outputs(x, inputs.Values({tokens}, 0.5) + 1, {layer, runtime}) {}

  // The survivors that the criterion `frequency` would keep, equally many from each group.
  std::vector<int> MostChosen(int keep) const {
    const Router& router = layer.router;
    const Tensor counts = Route(RouterLogits(x, router, {}), router, {})
                              .selected.flatten()
                              .bincount({}, router.experts);
    std::vector<int> survivors;
    int64_t first = 0;
    for (const Tensor& group : counts.chunk(router.rule.groups)) {
      for (const int expert : Highest(group, keep / router.rule.groups))
        survivors.push_back(static_cast<int>(first + expert));
      first += group.numel();
    }
    return survivors;
  }

  ProblemInputs inputs;
  Tensor x;
  LayerWeights layer;
  Runtime runtime;
  LayerOutputs outputs;

 private:
  // As in a trained layer, the experts differ in how often they are chosen and in how much they
  // add.
  LayerWeights RandomLayer(const MoeShape& shape, const RouterRule& rule, bool selection_bias) {
    const Tensor sizes = inputs.Values({shape.experts}, 0.5).exp();
    const auto expert = [&](int64_t index) {
      return Expert{inputs.Weight(shape.width, shape.hidden),
                    inputs.Weight(shape.width, shape.hidden),
                    inputs.Weight(shape.hidden, shape.width) * sizes[index]};
    };
    return {
        .router = {LoadRouter(inputs.Weight(shape.experts, shape.hidden), rule, {}),
                   at::arange(shape.experts, at::kLong), shape.experts, shape.top_k, rule,
                   LoadRouter(inputs.Values({shape.experts}, 0.5), rule, {}),
                   selection_bias ? inputs.Values({shape.experts}, 0.1).to(at::kDouble) : Tensor()},
        .experts = ExpertBlocks(LoadExperts(shape.experts, expert, {Activation::kSilu}, {}))};
  }
};

}  // namespace winnow
