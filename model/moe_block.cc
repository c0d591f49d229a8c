#include "model/moe_block.h"

#include "model/layer_weights.h"

namespace winnow {

Expert LoadedExpert::Weights() const { return Cloned(bank_.each[index_]); }

Tensor LoadedExpert::Activations(const Tensor& x) const {
  return winnow::Activations(x, bank_, index_, runtime_);
}

Tensor LoadedExpert::Output(const Tensor& x) const { return RunExpert(x, bank_, index_, runtime_); }

Tensor LoadedExpert::SummedOutput(const Tensor& x) const {
  const Expert& weights = bank_.each[index_];
  const Tensor sum = weights.down.to(at::kFloat).mv(Activations(x).sum(0, false, at::kFloat));
  return weights.down_bias.defined() ? sum.add_(weights.down_bias, x.size(0)) : sum;
}

int64_t MoeBlock::output_size() const { return weights_.router.expert_size(); }

const RouterRule& MoeBlock::rule() const { return weights_.router.rule; }

Tensor MoeBlock::SelectionBias() const {
  const Tensor& bias = weights_.router.selection_bias;
  return bias.defined() ? bias.clone() : bias;
}

Tensor MoeBlock::Logits(const Tensor& x) const {
  return Restricted(RouterLogits(x, weights_.router, runtime_), TableSlots(x, weights_.router));
}

Tensor MoeBlock::Scores(const Tensor& logits) const { return SlotScores(logits, rule()); }

Routing MoeBlock::Route(const Tensor& logits) const {
  return winnow::Route(Restricted(logits, allowed_), weights_.router, runtime_);
}

Routing MoeBlock::RouteWithout(const Tensor& absent, const Tensor& logits) const {
  return winnow::RouteWithout(absent, Restricted(logits, allowed_), weights_.router, runtime_);
}

Routing MoeBlock::RouteTo(const Tensor& selected, const Tensor& gates) const {
  return SortChoices(selected, gates, weights_.router);
}

Tensor MoeBlock::RunChoices(const Tensor& input, Routing& routing) const {
  const Tensor x = ExpertInput(input, output_size());
  if (!rule().gates_input) return weights_.experts.Run(x, routing, runtime_);
  const Tensor inputs =
      (x.unsqueeze(1) * routing.gates.to(x.scalar_type()).unsqueeze(2)).flatten(0, 1);
  routing.gates = routing.gates.new_ones(routing.gates.sizes());
  const Routing each{.rows = routing.rows.view({-1, 1}),
                     .sources = routing.rows.flatten().argsort(),
                     .ends = routing.ends};
  return weights_.experts.Run(inputs, each, runtime_);
}

void MoeBlock::ForEachExpert(const std::function<void(const LoadedExpert&)>& visit) const {
  std::vector<std::vector<int64_t>> slots_of(weights_.router.experts);
  for (int64_t slot = 0; const int64_t expert : ToVector<int64_t>(weights_.router.slot_experts))
    slots_of[expert].push_back(slot++);
  size_t expert = 0;
  weights_.experts.ForEach([&](const ExpertBank& bank) {
    for (int64_t index = 0; index < std::ssize(bank.each); ++index)
      visit({bank, index, slots_of[expert++], runtime_});
  });
}

}  // namespace winnow
