#include "engine/training/trainable_experts.h"

#include <numeric>

#include <ATen/ops/linear.h>

#include "checkpoint/family/expected_weights.h"
#include "distributed/collectives.h"
#include "model/layer_weights.h"
#include "ops/combine.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

// How many stacks train at once. Each holds its gradients in memory, and on a CPU more than eight
// would save little time.
int64_t StacksAtOnce(const Runtime& runtime) { return runtime.on_device() ? 1 : 8; }

// A batch's choices, sorted by expert as in a Routing, but with each expert's rows padded.
struct PaddedRows {
  PaddedRows(const Routing& routing, const Router& router, at::ScalarType type) {
    std::vector<int64_t> shifts;
    for (int64_t begin = 0; const int64_t end : ToVector<int64_t>(routing.ends)) {
      shifts.push_back(starts.back() - begin);
      sizes.push_back(PaddedGroupSize(end - begin, type));
      starts.push_back(starts.back() + sizes.back());
      begin = end;
    }
    const Tensor experts = router.slot_experts.take(routing.selected);
    rows = routing.rows + Indices(shifts, experts.device()).take(experts);
    const Tensor tokens = at::arange(rows.numel(), rows.options()).floor_divide(rows.size(1));
    sources = rows.new_full({starts.back()}, rows.size(0)).scatter_(0, rows.flatten(), tokens);
  }

  std::vector<int64_t> sizes;         // of each expert's rows
  std::vector<int64_t> starts = {0};  // of each expert's rows, and then the end of the last
  Tensor rows;                        // [tokens, k]: each choice's
  Tensor sources;                     // each row's token; for padding, the number of tokens
};

// Appends the row of zeros that padding reads.
Tensor WithZeroRow(const Tensor& x) { return at::cat({x, x.new_zeros({1, x.size(1)})}); }

std::vector<Tensor> TakeGradients(ExpertStack& stack) {
  std::vector<Tensor> gradients;
  for (Parameter& parameter : stack.parameters()) gradients.push_back(parameter.TakeGradient());
  return gradients;
}

void Update(ExpertStack& stack, const std::vector<Tensor>& gradients, double rate) {
  for (size_t i = 0; i < gradients.size(); ++i) stack.parameters()[i].Step(gradients[i], rate);
}

}  // namespace

// Each stack has a graph of its own, so that the stacks can go to different threads.
struct TrainableExperts::Forward {
  struct Share {
    Tensor tokens;
    Tensor gates;  // a leaf, whose gradient goes on to the router
    Tensor output;
  };

  Tensor gates;  // of each padded row
  std::vector<Share> shares;
  Tensor output;  // float32 [tokens, hidden], with no graph
};

TrainableExperts::TrainableExperts(const Variant& variant, int layer, int64_t first, int64_t end,
                                   int64_t batch, const Runtime& runtime)
    : router_runtime_(WithArithmetic(runtime, at::kFloat)),
      type_(TrainingType(runtime)),
      stacks_at_once_(StacksAtOnce(runtime)),
      batch_(batch),
      router_(LoadRouter(variant, layer, router_runtime_)),
      router_weight_(router_.weight.to(at::kFloat, false, /*copy=*/true).unsqueeze(0), at::kFloat) {
  for (; first < end; first += StackSize(runtime))
    stacks_.emplace_back(variant, layer, first, std::min(end, first + StackSize(runtime)), runtime);
}

int64_t TrainableExperts::Bytes(const ModelConfig& config, int64_t experts, int64_t batch,
                                const Runtime& runtime) {
  const at::ScalarType type = TrainingType(runtime);
  const int64_t held = Parameter::BytesPerWeight(StackSize(runtime), type);
  // A gradient is for a while there twice, unless it is one expert's in float32.
  const int64_t gradient = type == at::kFloat && StackSize(runtime) == 1 ? 4 : 8;
  const int64_t with_gradients = std::min(experts, StackSize(runtime) * StacksAtOnce(runtime));
  constexpr int64_t kDecodingOrRounding = 12;  // for each weight of one expert
  const int64_t rows =
      batch * std::min<int64_t>(config.top_k, experts) + experts * PaddedGroupSize(0, type);
  return CountWeights(config).expert *
             (held * experts + gradient * with_gradients + kDecodingOrRounding) +
         4 * (rows * (4 * config.hidden + 8 * config.expert_width) +
              batch * (6 * config.hidden + 16 * config.experts));
}

TrainableExperts::Forward TrainableExperts::Run(const Tensor& x) const {
  const Tensor bias = router_.bias.defined() ? router_.bias.to(at::kFloat) : Tensor();
  const Tensor logits =
      Restricted(at::linear(RouterInput(x, router_), router_weight_.value().squeeze(0), bias),
                 TableSlots(x, router_));
  const Routing routing = Route(logits.detach().to(at::kDouble), router_, router_runtime_);
  const PaddedRows padded(routing, router_, type_);
  const Tensor gates =
      GatesOf(SlotScores(logits, router_.rule), routing.selected, router_).flatten();
  Forward forward{gates.new_zeros({padded.starts.back()}).scatter(0, padded.rows.flatten(), gates),
                  std::vector<Forward::Share>(stacks_.size())};

  const Tensor inputs = WithZeroRow(ExpertInput(x, output_size()).to(type_));
  const auto run_stack = [&](int64_t index) {
    const ExpertStack& stack = stacks_[index];
    const auto own = [&](const Tensor& rows) {
      return rows.slice(0, padded.starts[stack.first()], padded.starts[stack.end()]);
    };
    const RowGroups groups(
        {padded.sizes.begin() + stack.first(), padded.sizes.begin() + stack.end()}, x.device());
    Forward::Share& share = forward.shares[index];
    share.tokens = own(padded.sources);
    share.gates = own(forward.gates.detach()).unsqueeze(1).requires_grad_();
    share.output = stack.GatedOutput(inputs.index_select(0, share.tokens), share.gates, groups);
  };
  ParallelFor(std::ssize(stacks_), run_stack, stacks_at_once_);

  // The sum's order is fixed on every device, although slots that share an expert repeat a token.
  // Choices of other experts than these read the table's first row.
  std::vector<Tensor> outputs = {x.new_zeros({1, output_size()})};
  for (const Forward::Share& share : forward.shares) outputs.push_back(share.output.detach());
  const Tensor table = at::cat(outputs);
  const Tensor rows = padded.rows - padded.starts[stacks_.front().first()] + 1;
  forward.output =
      WeightedRows(table, rows.masked_fill((rows < 0).logical_or(rows >= table.size(0)), 0),
                   x.new_ones(rows.sizes()));
  return forward;
}

void TrainableExperts::AddOutput(const Tensor& x, double scale, const Tensor& total) const {
  for (int64_t begin = 0; begin < x.size(0); begin += batch_) {
    total.slice(0, begin, begin + batch_)
        .add_(Run(x.slice(0, begin, begin + batch_).to(at::kFloat)).output, scale);
  }
}

// Only a few stacks hold gradients at a time. In a single process, none need wait for another.
void TrainableExperts::UpdateStacks(const std::function<void(int64_t)>& backward, double rate) {
  const auto gradients_of = [&](int64_t stack) {
    backward(stack);
    return TakeGradients(stacks_[stack]);
  };
  if (RankCount() == 1) {
    const auto update = [&](int64_t stack) { Update(stacks_[stack], gradients_of(stack), rate); };
    return ParallelFor(std::ssize(stacks_), update, stacks_at_once_);
  }
  for (int64_t first = 0; first < std::ssize(stacks_); first += stacks_at_once_) {
    const int64_t count = std::min(stacks_at_once_, std::ssize(stacks_) - first);
    std::vector<std::vector<Tensor>> gradients(count);
    ParallelFor(count, [&](int64_t index) { gradients[index] = gradients_of(first + index); });
    std::vector<Tensor> all;
    for (const std::vector<Tensor>& own : gradients)
      std::copy_if(own.begin(), own.end(), std::back_inserter(all), std::mem_fn(&Tensor::defined));
    SumOverRanks(all);
    ParallelFor(count,
                [&](int64_t index) { Update(stacks_[first + index], gradients[index], rate); });
  }
}

void TrainableExperts::Step(const Examples& batch, double rate) {
  const Forward forward = Run(batch.x);
  const Tensor gradient =
      WithZeroRow(forward.output.sub_(batch.target).mul_(batch.weights.unsqueeze(1)));
  std::vector<Tensor> gate_gradients(stacks_.size());
  UpdateStacks(
      [&](int64_t stack) {
        const Forward::Share& share = forward.shares[stack];
        share.output.backward(
            gradient.index_select(0, share.tokens).to(share.output.scalar_type()));
        gate_gradients[stack] = share.gates.grad().flatten();
      },
      rate);
  if (stacks_.back().end() - stacks_.front().first() < router_.experts) return;
  forward.gates.backward(at::cat(gate_gradients));
  const Tensor router_gradient = router_weight_.TakeGradient();
  SumOverRanks({router_gradient});
  router_weight_.Step(router_gradient, rate);
}

void TrainableExperts::Train(const Examples& examples, const Tensor& order, double first_rate,
                             double last_rate) {
  const std::vector<Tensor> batches =
      (order - examples.first).tensor_split((order.size(0) + batch_ - 1) / batch_);
  const double fall = (first_rate - last_rate) / static_cast<double>(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    const Tensor here = (batches[i] >= 0).logical_and(batches[i] < examples.x.size(0));
    const Tensor rows = batches[i].masked_select(here).to(router_runtime_.device);
    // A rank that has none of the batch takes a token of no weight, and so adds zeros.
    const auto own = [&](const Tensor& all) {
      if (rows.numel() > 0) return all.index_select(0, rows).to(at::kFloat);
      std::vector<int64_t> shape = all.sizes().vec();
      shape[0] = 1;
      return all.new_zeros(shape, at::kFloat);
    };
    Step({own(examples.x), own(examples.target), own(examples.weights)},
         first_rate - fall * static_cast<double>(i));
  }
}

bool TrainableExperts::IsFinite() const {
  const bool here = AllFinite(RouterWeight().to(at::kHalf)) &&
                    std::ranges::all_of(stacks_, &ExpertStack::IsFinite);
  return LeastOverRanks(here ? 1 : 0) == 1;
}

void TrainableExperts::ForEachExpert(const std::function<void(const Expert&)>& take) const {
  for (const ExpertStack& stack : stacks_) {
    for (const Expert& expert : stack.Experts()) take(expert);
  }
}

}  // namespace winnow
