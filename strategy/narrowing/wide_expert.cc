#include "strategy/narrowing/wide_expert.h"

#include <absl/strings/str_cat.h>

#include "calibration/plugins.h"
#include "checkpoint/layer_plan.h"
#include "checkpoint/plan/narrow_forms.h"
#include "engine/layer_loader.h"
#include "io/host_memory.h"
#include "ops/linear.h"

namespace winnow {
namespace {

void Validate(const KeptNeurons& kept, const Expert& expert, int width) {
  const Tensor& neurons = kept.neurons;
  const int64_t all = expert.down.size(1);
  const bool is_list =
      neurons.defined() && neurons.scalar_type() == at::kLong && neurons.sizes().equals({width});
  const std::vector<int64_t> listed = is_list ? ToVector<int64_t>(neurons) : std::vector<int64_t>();
  const std::set<int64_t> distinct(listed.begin(), listed.end());
  if (std::ssize(distinct) != width || *distinct.begin() < 0 || *distinct.rbegin() >= all)
    throw InputError("it must keep an int64 list of ", width, " distinct neurons of the ", all);
  if (kept.down.defined() &&
      (!kept.down.sizes().equals({expert.down.size(0), width}) || !AllFinite(kept.down))) {
    throw InputError("its down projection must be finite and of shape [", expert.down.size(0), ", ",
                     width, "], and has the shape ", kept.down.sizes());
  }
}

}  // namespace

ExpertTokens ExpertTokens::Of(const Routing& routing, int64_t slot) {
  const Tensor choices = (routing.selected.flatten() == slot).nonzero().flatten();
  return {choices.floor_divide(routing.selected.size(1)),
          routing.gates.flatten().index_select(0, choices).unsqueeze(1).to(at::kFloat)};
}

ExpertTokens ExpertTokens::All(const Tensor& x) {
  return {at::arange(x.size(0), x.options().dtype(at::kLong)),
          x.new_ones({x.size(0), 1}, at::kFloat)};
}

WideExpert::WideExpert(const Checkpoint& checkpoint, int layer, std::optional<int> slot,
                       const Runtime& runtime)
    : runtime_(runtime),
      gates_input_(checkpoint.config().router.gates_input),
      place_(absl::StrCat(", at layer ", layer, "'s ",
                          slot ? absl::StrCat("expert ", *slot) : "shared expert")) {
  const auto stored = [&](int64_t /*only*/) {
    return slot ? checkpoint.ExpertAt(layer, *slot, runtime.device)
                : SharedExpertAt(checkpoint, layer, runtime.device);
  };
  bank_ = LoadExperts(1, stored, checkpoint.config().activation, runtime);
}

// A few copies of the expert in float32, and a few of the Gram matrix.
int64_t WideExpert::WorkingBytes(const ModelConfig& config) {
  const int64_t width = config.expert_width;
  constexpr int64_t kSolverBytes = 16 << 20;  // the code and buffers of the Cholesky solver
  return kSolverBytes + MergeBytes(config.hidden, width) +
         4 * width * (4 * config.hidden + 6 * width);
}

// Two rows of the stream's size and three of the neurons', and the routing.
int64_t WideExpert::BytesPerToken(const ModelConfig& config) {
  return 4 * (2 * int64_t{config.hidden} + 3 * int64_t{config.expert_width}) +
         int64_t{64} * config.experts;
}

Tensor WideExpert::Activations(const Tensor& x, const ExpertTokens& tokens) const {
  if (tokens.indices.numel() == 0) return x.new_zeros({0, bank_.each[0].down.size(1)}, at::kFloat);
  const Tensor rows = x.index_select(0, tokens.indices);
  if (gates_input_) rows.mul_(tokens.gates.to(rows.scalar_type()));
  const Tensor activations = winnow::Activations(rows, bank_, 0, runtime_).to(at::kFloat);
  return gates_input_ ? activations : activations.mul_(tokens.gates);
}

KeptNeurons WideExpert::Choose(const Registry<NeuronCriterion>::Instance& criterion,
                               const Tensor& gram, int width) const {
  if (!AllFinite(gram)) {
    throw InputError("the neurons' activations overflow in ", DtypeName(runtime_.arithmetic()),
                     place_);
  }
  KeptNeurons kept;
  RunRegistered("neuron criterion", criterion.spec, place_, [&] {
    kept = criterion.object->Keep(Cloned(bank_.each[0]), gram.clone(), width);
    Validate(kept, bank_.each[0], width);
  });
  kept.neurons = kept.neurons.to(runtime_.device).contiguous();
  if (kept.down.defined()) kept.down = kept.down.to(runtime_.device, at::kFloat);
  return kept;
}

Tensor WideExpert::Output(const Tensor& activations, const Tensor& down,
                          const ExpertTokens& tokens) const {
  Tensor output = Product(activations, down.t(), runtime_);
  const Tensor& bias = bank_.each[0].down_bias;
  if (!bias.defined()) return output;
  return output.add_(gates_input_ ? bias : tokens.gates * bias);
}

void EvictExpert(const Checkpoint& checkpoint, int layer, int slot, const Runtime& runtime) {
  if (!runtime.limited()) return checkpoint.Evict(layer, slot);
  EvictMappedFiles();
  ReturnFreedMemory();
}

// winnow's own CPU kernels are up to four times as fast here as LibTorch's. They want both operands
// transposed, and slices keep those copies in the cache.
Tensor Product(const Tensor& a, const Tensor& b, const Runtime& runtime) {
  constexpr int64_t kSlice = 1'024;
  if (!runtime.cpu_kernels() || runtime.dtype != at::kFloat || a.numel() == 0) return a.mm(b);
  const auto part = [&](int64_t first) {
    return Linear(a.slice(1, first, first + kSlice).contiguous(),
                  LoadWeight(b.slice(0, first, first + kSlice).t(), runtime), runtime);
  };
  Tensor sum = part(0);
  for (int64_t first = kSlice; first < a.size(1); first += kSlice) sum.add_(part(first));
  return sum;
}

Expert Narrowed(const Expert& expert, const KeptNeurons& kept) {
  if (!kept.down.defined()) return Permuted(expert, kept.neurons);
  Expert inputs = expert;
  inputs.down.reset();  // gathering its columns is slow
  Expert narrowed = Permuted(inputs, kept.neurons);
  narrowed.down = kept.down.cpu().contiguous();
  return narrowed;
}

}  // namespace winnow
