// The GPU's forms from routing to the combine.

#include "cuda/experts.h"

#include <ATen/ops/_grouped_mm.h>
#include <ATen/ops/bucketize.h>
#include <ATen/ops/mm.h>

#include "cuda/combine.h"
#include "cuda/grouped_product.h"
#include "cuda/routing.h"
#include "ops/gpu/forms.h"
#include "ops/gpu/run.h"

namespace winnow::gpu {
namespace {

// Up to this mean, reading the weights costs about as much as multiplying by them.
constexpr int64_t kFewRowsPerExpert = 64;

// The ways to multiply each expert's rows by its matrix.
enum class Product {
  kLibrary,  // at::_grouped_mm
  kFewRows,  // cuda::GroupedProductKernel
  kLoop,     // a cuBLAS product for each expert, after a copy of the counts to the host
};

// Whether at::_grouped_mm is one launch for bfloat16. Elsewhere it waits for the host and loops. A
// host launcher stands for a GPU where it is, and its other types and shapes take the other ways.
bool HasGroupedMm([[maybe_unused]] const Runtime& runtime) {
#ifdef WINNOW_WITH_CUDA
  if (runtime.device.is_cuda()) {
    const c10::cuda::CUDAGuard guard(runtime.device);
    int major = 0;
    C10_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor,
                                          guard.current_device().index()));
    return major == 9 || major == 10;
  }
#endif
  return true;
}

Product ChooseProduct(int64_t rows, const ExpertBank& bank, const Runtime& runtime) {
  TORCH_CHECK(bank.gate_up.defined() && bank.down.defined(),
              "the GPU kernels need the experts' weights in two stacks");
  const int64_t experts = bank.down.size(0);
  const auto aligned = [](const Tensor& stack) {
    return cuda::WholePackets(stack.size(2), static_cast<const uint16_t*>(stack.const_data_ptr()));
  };
  // at::_grouped_mm prepares each expert on a thread of one block.
  if (bank.down.scalar_type() == at::kBFloat16 && experts < 1024 && rows > 0 &&
      aligned(bank.gate_up) && aligned(bank.down) && HasGroupedMm(runtime)) {
    return Product::kLibrary;
  }
  return rows <= kFewRowsPerExpert * experts ? Product::kFewRows : Product::kLoop;
}

// x [rows, depth] and `stack` [experts, columns, depth] give [rows, columns].
Tensor MultiplyGroups(Product product, const Tensor& x, const Tensor& stack, const Tensor& ends,
                      const Runtime& runtime) {
  if (product == Product::kLibrary) return at::_grouped_mm(x, stack.transpose(1, 2), ends);
  const int64_t rows = x.size(0);
  const int64_t experts = stack.size(0);
  Tensor out = Unwritten({rows, stack.size(1)}, x.scalar_type(), runtime);
  if (product == Product::kLoop) {
    const auto* end = ends.const_data_ptr<int32_t>();
    for (int64_t expert = 0, begin = 0; expert < experts; begin = end[expert++]) {
      if (begin == end[expert]) continue;
      Tensor part = out.slice(0, begin, end[expert]);
      at::mm_out(part, x.slice(0, begin, end[expert]), stack[expert].t());
    }
    return out;
  }
  WithType(x.scalar_type(), [&]<typename T>(T) {
    Run(cuda::GroupedProductKernel<T>{.x = Elements<T>(x, {rows, stack.size(2)}, runtime),
                                      .weights = Elements<T>(stack, stack.sizes(), runtime),
                                      .ends = Elements<int32_t>(ends, {experts}, runtime),
                                      .out = Elements<T>(out, out.sizes(), runtime),
                                      .rows = rows,
                                      .experts = Int(experts),
                                      .columns = Int(stack.size(1)),
                                      .depth = Int(stack.size(2))},
        runtime);
  });
  return out;
}

// Each row's token: [tokens * k, hidden].
Tensor Spread(const Tensor& x, const Routing& routing, const Runtime& runtime) {
  const int64_t tokens = x.size(0);
  const int64_t hidden = x.size(1);
  const int64_t k = routing.rows.size(1);
  Tensor out = Unwritten({tokens * k, hidden}, x.scalar_type(), runtime);
  WithType(x.scalar_type(), [&]<typename T>(T) {
    Run(cuda::SpreadKernel<T>{.x = Elements<T>(x, {tokens, hidden}, runtime),
                              .rows = Elements<int64_t>(routing.rows, {tokens, k}, runtime),
                              .out = Elements<T>(out, out.sizes(), runtime),
                              .tokens = tokens,
                              .hidden = hidden,
                              .k = Int(k)},
        runtime);
  });
  return out;
}

// Adds to each row its expert's bias, if there are any.
Tensor WithBiases(Tensor rows, const Tensor& biases, const Routing& routing) {
  if (!biases.defined()) return rows;
  const Tensor experts =
      at::bucketize(at::arange(rows.size(0), routing.ends.options()), routing.ends,
                    /*out_int32=*/false, /*right=*/true);
  return rows.add_(biases.index_select(0, experts));
}

}  // namespace

Routing Route(const Tensor& logits, const Router& router, const Runtime& runtime) {
  const int64_t tokens = logits.size(0);
  const int64_t slots = logits.size(1);
  const int64_t k = router.k;
  TORCH_CHECK(k > 0 && k <= slots, "cannot choose ", k, " of ", slots, " slots");
  TORCH_CHECK(router.experts <= cuda::kNoExpert, "the GPU's routing kernel takes up to ",
              cuda::kNoExpert, " experts, not ", router.experts, "; use --kernels plain");
  const int choices = Int(tokens * k);
  Routing routing{.selected = Unwritten({tokens, k}, at::kLong, runtime),
                  .gates = Unwritten({tokens, k}, at::kFloat, runtime),
                  .rows = Unwritten({tokens, k}, at::kLong, runtime),
                  .sources = Unwritten({choices}, at::kLong, runtime),
                  .ends = Unwritten({router.experts}, at::kInt, runtime)};
  const Tensor workspace = Unwritten({choices}, at::kShort, runtime);
  auto* const chosen = static_cast<uint16_t*>(workspace.data_ptr());

  const auto choose = [&]<typename Logit>(Logit, const Tensor& typed) {
    Run(cuda::ChooseKernel<Logit>{.logits = Elements<Logit>(typed, {tokens, slots}, runtime),
                                  .slot_experts =
                                      Elements<int64_t>(router.slot_experts, {slots}, runtime),
                                  .selected = routing.selected.data_ptr<int64_t>(),
                                  .gates = routing.gates.data_ptr<float>(),
                                  .chosen = chosen,
                                  .tokens = tokens,
                                  .slots = Int(slots),
                                  .k = Int(k),
                                  .renormalize = router.rule.renormalize},
        runtime);
  };
  if (logits.scalar_type() == at::kBFloat16) {
    choose(cuda::Bfloat16{}, logits);
  } else if (logits.scalar_type() == at::kHalf) {
    choose(cuda::Float16{}, logits);
  } else {
    choose(double{}, logits.to(at::kDouble));
  }
  Run(cuda::SortKernel{.chosen = chosen,
                       .rows = routing.rows.data_ptr<int64_t>(),
                       .sources = routing.sources.data_ptr<int64_t>(),
                       .ends = routing.ends.data_ptr<int32_t>(),
                       .choices = choices,
                       .experts = Int(router.experts),
                       .k = Int(k)},
      runtime);
  return routing;
}

Tensor Gated(const Tensor& gate_up, Activation activation, const Runtime& runtime) {
  if (!activation.gated()) return Activate({}, gate_up, activation);
  const int64_t rows = gate_up.size(0);
  const int64_t width = gate_up.size(1) / 2;
  Tensor out = Unwritten({rows, width}, gate_up.scalar_type(), runtime);
  WithType(gate_up.scalar_type(), [&]<typename T>(T) {
    Run(cuda::GatedKernel<T>{.gate_up = Elements<T>(gate_up, {rows, 2 * width}, runtime),
                             .out = Elements<T>(out, {rows, width}, runtime),
                             .rows = rows,
                             .width = width,
                             .activation = activation},
        runtime);
  });
  return out;
}

Tensor RunExperts(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                  const Runtime& runtime) {
  const Product product = ChooseProduct(routing.rows.numel(), bank, runtime);
  TORCH_CHECK(routing.ends.numel() == bank.down.size(0), "the routing is for ",
              routing.ends.numel(), " experts, and the bank has ", bank.down.size(0));
  const Tensor ends = product == Product::kLoop ? routing.ends.cpu() : routing.ends;
  // One name, so that each step frees the input of the last.
  Tensor rows = Spread(x, routing, runtime);
  rows = MultiplyGroups(product, rows, bank.gate_up, ends, runtime);
  rows = Gated(WithBiases(rows, bank.gate_up_bias, routing), bank.activation, runtime);
  return WithBiases(MultiplyGroups(product, rows, bank.down, ends, runtime), bank.down_bias,
                    routing);
}

bool ExpertsWaitForHost(int64_t rows, const ExpertBank& bank, const Runtime& runtime) {
  return ChooseProduct(rows, bank, runtime) == Product::kLoop;
}

RoutedStatistics CombineExperts(const Tensor& stream, double scale, const Tensor& outputs,
                                const Routing& routing, int64_t slots, const Runtime& runtime) {
  const int64_t tokens = stream.size(0);
  const int64_t hidden = stream.size(1);
  const int64_t k = routing.rows.size(1);
  const float* gates = Elements<float>(routing.gates, {tokens, k}, runtime);
  Tensor squares;
  WithType(stream.scalar_type(), [&]<typename T>(T) {
    cuda::CombineKernel<T> kernel{.stream = Elements<T>(stream, {tokens, hidden}, runtime),
                                  .outputs = Elements<T>(outputs, {tokens * k, hidden}, runtime),
                                  .rows = Elements<int64_t>(routing.rows, {tokens, k}, runtime),
                                  .gates = gates,
                                  .tokens = tokens,
                                  .hidden = hidden,
                                  .k = Int(k),
                                  .scale = static_cast<float>(scale)};
    if (slots > 0) {
      squares = Unwritten({tokens * k, kernel.segments()}, at::kFloat, runtime);
      kernel.squares = squares.data_ptr<float>();
    }
    Run(kernel, runtime);
  });
  if (slots == 0) return {};

  const Tensor norms = Unwritten({tokens, k}, at::kFloat, runtime);
  const Tensor sums = Unwritten({cuda::SlotSumsKernel::kSums, slots}, at::kDouble, runtime);
  Run(cuda::SlotSumsKernel{.selected = Elements<int64_t>(routing.selected, {tokens, k}, runtime),
                           .gates = gates,
                           .squares = squares.data_ptr<float>(),
                           .norms = norms.data_ptr<float>(),
                           .sums = sums.data_ptr<double>(),
                           .choices = tokens * k,
                           .segments = squares.size(1),
                           .slots = slots},
      runtime);
  return {norms, sums[0], sums[1], sums[2]};
}

}  // namespace winnow::gpu
