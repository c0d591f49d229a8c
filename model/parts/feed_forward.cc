#include "model/parts/feed_forward.h"

#include "model/layer_weights.h"
#include "ops/combine.h"

namespace winnow {

Network::Network(const std::string& module, const Extent& width, const ModelConfig& config,
                 WeightList& weights) {
  const NetworkNames& names = config.family->network;
  const Extent hidden{config.hidden, "hidden_size"};
  const auto expect = [&](const std::string& name, const Extent& out, const Extent& in) {
    return weights.ExpectLinear(module + "." + name, out, in,
                                config.dense_bias ? config.family->dense_bias_key : "");
  };
  joined_ = names.gate == names.up;
  if (!joined_ && !names.gate.empty()) gate_ = expect(names.gate, width, hidden);
  up_ = expect(names.up, joined_ ? Extent::Fixed(2) * width : width, hidden);
  down_ = expect(names.down, hidden, width);
}

ExpertBank Network::Load(const LayerSource& source) const {
  const auto stored = [&](int64_t /*only*/) {
    Expert expert{source.Decoded(gate_.weight), source.Decoded(up_.weight),
                  source.Decoded(down_.weight), source.Decoded(gate_.bias),
                  source.Decoded(up_.bias),     source.Decoded(down_.bias)};
    if (joined_) {
      const std::vector<Tensor> halves = expert.up.chunk(2);
      expert.gate = halves[0];
      expert.up = halves[1];
    }
    return expert;
  };
  return LoadExperts(down_.weight.name.empty() ? 0 : 1, stored, source.config.activation,
                     source.runtime);
}

BlockMemory ExpertsMemory(const ModelConfig& config, int layer) {
  const int64_t k = config.top_k;
  const int64_t copies = config.router.gates_input ? 3 : 2;  // of a row for each choice
  const int64_t width = std::max<int64_t>(k * config.expert_width, config.shared_width);
  const int64_t inputs = config.ExpertsAreDirect() && !config.HasTable(layer) ? 3 : 9;
  return {.token_numbers = copies * k * config.expert_size() + inputs * config.hidden + 3 * width,
          .token_bytes = int64_t{64} * config.ExpertsIn(layer)};
}

Tensor InSlices(const Tensor& x, const BlockCall& call,
                const std::function<void(const Tensor&, const Tensor&, int64_t)>& add) {
  for (int64_t begin = 0, count = 0; begin < x.size(0); begin += count) {
    count = std::min(call.pass.slice_tokens, x.size(0) - begin);
    add(call.stream.narrow(0, begin, count), x.narrow(0, begin, count),
        call.pass.first_token + begin);
  }
  return {};
}

void AddRouted(const Tensor& sum, double scale, const Tensor& x, int64_t first_token,
               const BlockCall& call) {
  const Router& router = call.layer.router;
  if (!router.weight.defined()) return;
  const Tensor table_slots = TableSlots(x, router);
  const MoeBlock block(call.layer, call.runtime, table_slots);
  const MoeObserver& observer = call.pass.observer;
  const Tensor logits = RouterLogits(x, router, call.runtime);
  Routing routing = block.Route(logits);
  const Tensor input = ExpertInput(x, router.expert_size());
  const Tensor outputs = block.RunChoices(input, routing);
  const RoutedStatistics routed =
      CombineExperts(sum, scale, outputs, routing, observer ? logits.size(1) : 0, call.runtime);
  if (!observer) return;
  observer({call.pass.layer, first_token, call.runtime, call.layer, input, logits, routing, outputs,
            routed, table_slots});
}

}  // namespace winnow
