#include "pruning/layer_outputs.h"

#include "strategy/sample.h"

namespace winnow {
namespace {

constexpr int64_t kSlice = 512;

// [hidden, width] of random signs, which keeps a squared length on average.
Tensor RandomSigns(int64_t hidden, int64_t width) {
  const Tensor bits = RandomOrder(hidden * width, 0).view({hidden, width}) % 2;
  return (bits * 2 - 1).to(at::kFloat) / std::sqrt(width);
}

// [tokens, slots]: exp(logit) over the softmax's sum, which is taken of the present slots alone.
Tensor SharesOfPresent(const Tensor& logits, const Tensor& absent) {
  return (logits - logits.masked_fill(absent, -INFINITY).logsumexp(1, /*keepdim=*/true)).exp_();
}

// bool [tokens, slots]: whether dropping or adding the slot can change the token's choices, which
// are `selected`. For that it must score as high as those, or be among the slots that score its
// group.
Tensor Contenders(const Tensor& logits, const Tensor& absent, const Tensor& selected,
                  const MoeBlock& block) {
  const RouterRule& rule = block.rule();
  Tensor keys = logits.to(at::kDouble);
  if (const Tensor bias = block.SelectionBias(); bias.defined()) {
    keys = rule.score == RouterScore::kSoftmax ? SharesOfPresent(keys, absent) : block.Scores(keys);
    keys += bias;
  }
  Tensor contends = keys >= keys.gather(1, selected).amin(1, /*keepdim=*/true);
  if (rule.chosen_groups >= rule.groups) return contends;
  const auto grouped = [&](const Tensor& all) { return all.unflatten(1, {rule.groups, -1}); };
  const Tensor scoring =
      std::get<0>(grouped(keys.masked_fill(absent, -INFINITY)).topk(rule.group_top, 2));
  return contends.logical_or_((grouped(keys) >= scoring.amin(2, /*keepdim=*/true)).flatten(1));
}

}  // namespace

LayerOutputs::LayerOutputs(const Tensor& x, Tensor weights, const MoeBlock& block)
    : block_(block), weights_(std::move(weights)), logits_(block.Logits(x)) {
  const int64_t size = block.output_size();
  const int64_t width = std::min(kWidth, size);
  const Tensor projection = width < size ? RandomSigns(size, width).to(x.device()) : Tensor();
  outputs_ = x.new_empty({x.size(0), logits_.size(1), width}, at::kFloat);
  const Tensor scores = block.Scores(logits_).to(x.scalar_type());
  block.ForEachExpert([&](const LoadedExpert& expert) {
    for (const int64_t slot : expert.slots()) {
      for (int64_t begin = 0; begin < x.size(0); begin += kSlice) {
        const auto part = [&](const Tensor& all) { return all.slice(0, begin, begin + kSlice); };
        const Tensor input =
            block.rule().gates_input ? part(x) * part(scores).narrow(1, slot, 1) : part(x);
        const Tensor output = expert.Output(input).to(at::kFloat);
        part(outputs_).select(1, slot).copy_(projection.defined() ? output.mm(projection) : output);
      }
    }
  });
  original_ = Output(block.Route(logits_), AllTokens());
}

// The stored outputs, and routing's float64 temporaries.
int64_t LayerOutputs::BytesPerToken(const MoeShape& shape) {
  return (shape.experts + 4) * std::min<int64_t>(kWidth, shape.hidden) * 4 +
         int64_t{96} * shape.experts;
}

// The chosen outputs, a few passes over their sum, and a few over the float64 logits.
int64_t LayerOutputs::SweepBytes(const MoeShape& shape) {
  return (shape.top_k + 8) * std::min<int64_t>(kWidth, shape.hidden) * 4 +
         int64_t{64} * shape.experts;
}

Tensor LayerOutputs::Absent(const std::vector<int>& survivors) const {
  return logits_.new_ones({logits_.size(1)}, at::kBool)
      .index_fill_(0, Indices(survivors, logits_.device()), false);
}

Tensor LayerOutputs::AllTokens() const {
  return at::arange(logits_.size(0), logits_.options().dtype(at::kLong));
}

Tensor LayerOutputs::Output(const Routing& routing, const Tensor& tokens) const {
  sweeps_ += static_cast<double>(tokens.numel()) / static_cast<double>(logits_.size(0));
  const Tensor rows = routing.selected + tokens.unsqueeze(1) * outputs_.size(1);
  const Tensor gates =
      block_.rule().gates_input ? routing.gates.new_ones(routing.gates.sizes()) : routing.gates;
  return WeightedRows(outputs_.flatten(0, 1), rows, gates);
}

double LayerOutputs::Error(const std::vector<int>& survivors) const {
  const Routing routing = block_.RouteWithout(Absent(survivors), logits_);
  const Tensor errors = Output(routing, AllTokens()).sub_(original_).square_().sum(1);
  return (errors * weights_).mean(at::kDouble).item<double>();
}

// Only gates that are a softmax over all present slots depend on the slots that are not chosen. A
// toggle then multiplies the output y by 1 + g, and |y - o|^2 grows by g^2 |y|^2 + 2 g y.(y - o).
Tensor LayerOutputs::RescalingChanges(const Tensor& absent, const Tensor& output) const {
  const RouterRule& rule = block_.rule();
  if (rule.score != RouterScore::kSoftmax || rule.renormalize || rule.gates_input)
    return output.new_zeros(logits_.sizes());
  const Tensor shares = SharesOfPresent(logits_.to(at::kFloat), absent);
  const Tensor removed = shares.neg().where(absent, shares);  // from the softmax's sum of 1
  const Tensor growth = removed / (1 - removed);
  const auto dot = [&](const Tensor& other) { return (output * other).sum(1, /*keepdim=*/true); };
  return growth * (growth * dot(output) + 2 * dot(output - original_));
}

std::vector<double> LayerOutputs::ToggleChanges(const std::vector<int>& survivors) const {
  const int64_t slots = logits_.size(1);
  const Tensor absent = Absent(survivors);
  const Routing routing = block_.RouteWithout(absent, logits_);
  Tensor output = Output(routing, AllTokens());
  const Tensor changes = RescalingChanges(absent, output);
  const Tensor errors = output.sub_(original_).square_().sum(1);
  output.reset();

  // Each pair of a token and a contender is a row, to be routed with that one slot toggled. It has
  // its own place in `changes`, so no sum depends on the order of a device's threads.
  const Tensor pairs = Contenders(logits_, absent, routing.selected, block_).flatten().nonzero();
  for (const Tensor& places : pairs.flatten().split(logits_.size(0))) {
    const Tensor tokens = places.floor_divide(slots);
    const Tensor toggled = (places % slots).unsqueeze(1);
    const Tensor masks =
        absent.repeat({places.numel(), 1}).scatter_(1, toggled, absent.take(toggled).logical_not());
    const Routing anew = block_.RouteWithout(masks, logits_.index_select(0, tokens));
    const Tensor after =
        Output(anew, tokens).sub_(original_.index_select(0, tokens)).square_().sum(1);
    changes.view(-1).scatter_(0, places, after - errors.index_select(0, tokens));
  }
  return ToVector<double>(
      (changes * weights_.unsqueeze(1)).mean(0, /*keepdim=*/false, at::kDouble));
}

}  // namespace winnow
