#include "ops/gpu/score.h"

#include <map>
#include <mutex>

#include "cuda/hopper_host.h"
#include "cuda/score.h"
#include "cuda/score_compare_fused.h"
#include "ops/cuda_device.h"
#include "ops/gpu/run.h"

namespace winnow::gpu {
namespace {

// The lanes under a host launcher, where LibTorch stands in for cuBLAS.
struct HostLanes {
  template <typename T>
  void Multiply(int /*lane*/, const cuda::TileProduct<T>& product) const {
    const auto matrix = []<typename E>(const E* data, int64_t rows, int64_t columns,
                                       int64_t stride) {
      return at::from_blob(const_cast<E*>(data), {rows, columns}, {stride, 1}, DtypeOf<E>());
    };
    const Tensor x = matrix(product.x, product.rows, product.width, product.width);
    const Tensor weight = matrix(product.weight, product.columns, product.width, product.width);
    matrix(product.out, product.rows, product.columns, product.stride)
        .copy_(x.to(at::kFloat).mm(weight.to(at::kFloat).t()));
  }

  template <typename Kernel>
  void Run(int /*lane*/, const Kernel& kernel) const {
    gpu::Run(kernel, runtime);
  }

  const Runtime& runtime;
};

#ifdef WINNOW_WITH_CUDA
void OnStreamLanes(at::Device device, const std::function<void(cuda::StreamLanes&)>& work) {
  static std::mutex mutex;
  // Never destroyed: CUDA may have shut down by the time static destructors run.
  static auto& of_device = *new std::map<at::DeviceIndex, cuda::StreamLanes>();
  const std::lock_guard lock(mutex);
  const c10::cuda::CUDAGuard guard(device);
  // Their cuBLAS handles get their memory from the driver, which cannot take LibTorch's.
  if (!of_device.contains(device.index())) ReturnCachedMemory(device);
  cuda::StreamLanes& lanes = of_device[device.index()];
  lanes.Within(c10::cuda::getCurrentCUDAStream().stream(), [&] { work(lanes); });
}
#endif

// Calls `work` with the runtime's lanes. They see what was queued before this call, and no more.
template <typename Work>
void OnLanes(const Runtime& runtime, const Work& work) {
#ifdef WINNOW_WITH_CUDA
  if (runtime.device.is_cuda()) return OnStreamLanes(runtime.device, work);
#endif
  HostLanes lanes{runtime};
  work(lanes);
}

// A model's tensors as the kernels take them, kept alive.
class BoundModel {
 public:
  BoundModel(const Tensor& hidden, const Head& head, const Runtime& runtime)
      : runtime_(runtime), hidden_(hidden.contiguous()), head_(head) {
    head_.weight = head.weight.to(runtime.dtype).contiguous();
    if (head.bias.defined()) head_.bias = head.bias.clone();  // which aligns it
  }

  template <typename T>
  cuda::ScoredModel<T> As() const {
    const int64_t width = hidden_.size(1);
    const int64_t vocabulary = head_.weight.size(0);
    return {Elements<T>(hidden_, {hidden_.size(0), width}, runtime_),
            Elements<T>(head_.weight, {vocabulary, width}, runtime_),
            Elements<T>(head_.bias, {vocabulary}, runtime_),
            width,
            static_cast<float>(head_.scale),
            static_cast<float>(head_.cap)};
  }

 private:
  const Runtime& runtime_;
  Tensor hidden_;
  Head head_;
};

// Uninitialised elements on the device.
template <typename Element>
class Scratch {
 public:
  Scratch(int64_t count, const Runtime& runtime)
      : bytes_(Unwritten({count * int64_t{sizeof(Element)}}, at::kByte, runtime)) {}
  Element* data() const { return static_cast<Element*>(bytes_.data_ptr()); }

 private:
  Tensor bytes_;
};

// The `map` and the `run` of the fused kernels.
auto MapOn([[maybe_unused]] const Runtime& runtime) {
  return [&]([[maybe_unused]] auto& source) {
#ifdef WINNOW_WITH_CUDA
    if (!runtime.device.is_cuda()) return;
    const c10::cuda::CUDAGuard guard(runtime.device);
    cuda::MapOnDevice(source);
#endif
  };
}
auto RunOn(const Runtime& runtime) {
  return [&](const auto& kernel) { Run(kernel, runtime); };
}

template <typename T>
void InTiles(const cuda::ScoreProblem<T>& problem, const Runtime& runtime) {
  const cuda::TileLayout layout(problem.tokens, problem.vocabulary, {}, /*models=*/1);
  const Scratch<float> tiles(layout.elements, runtime);
  const Scratch<ScannedRow> scanned(problem.tokens, runtime);
  OnLanes(runtime, [&](auto& lanes) {
    cuda::ScoreInTiles(lanes, problem, layout, scanned.data(), tiles.data());
  });
}

template <typename T>
void InTiles(const cuda::CompareProblem<T>& problem, const Runtime& runtime) {
  const cuda::TileShape shape =
      cuda::ComparedShape(problem.vocabulary, cuda::CompareWorkspaceWithin(runtime.memory));
  const cuda::TileLayout layout(problem.tokens, problem.vocabulary, shape, /*models=*/2);
  const Scratch<float> tiles(layout.elements, runtime);
  OnLanes(runtime,
          [&](auto& lanes) { cuda::CompareInTiles(lanes, problem, layout, tiles.data()); });
}

template <typename T>
void Fused(const cuda::ScoreProblem<T>& problem, const Runtime& runtime) {
  const cuda::FusedShape shape;
  const Scratch<SoftmaxState> states(
      shape.WorkspaceFor(Int(problem.tokens), Int(problem.vocabulary)), runtime);
  cuda::ScoreFused(problem, shape, states.data(), MapOn(runtime), RunOn(runtime));
}

template <typename T>
void Fused(const cuda::CompareProblem<T>& problem, const Runtime& runtime) {
  const cuda::FusedCompareLayout layout(Int(problem.tokens), Int(problem.vocabulary),
                                        cuda::CompareWorkspaceWithin(runtime.memory));
  const Scratch<float> products(layout.products(), runtime);
  const Scratch<SoftmaxState> states(layout.states(), runtime);
  cuda::CompareFused(problem, layout, products.data(), states.data(), MapOn(runtime),
                     RunOn(runtime));
}

// Queues a ScoreProblem or a CompareProblem.
template <template <typename> typename Problem, typename T>
void Solve(const Problem<T>& problem, bool may_fuse, const Runtime& runtime) {
  if constexpr (sizeof(T) == 2) {
    if (may_fuse && cuda::CanFuse(problem) && HasFusedScore(runtime))
      return Fused(problem, runtime);
  }
  InTiles(problem, runtime);
}

}  // namespace

bool HasFusedScore(const Runtime& runtime) {
  if (at::elementSize(runtime.dtype) != 2) return false;
#ifdef WINNOW_WITH_CUDA
  if (runtime.device.is_cuda()) {
    static std::mutex mutex;
    static std::map<at::DeviceIndex, bool> hopper;
    const std::lock_guard lock(mutex);
    const c10::cuda::CUDAGuard guard(runtime.device);
    const at::DeviceIndex device = runtime.device.index();
    if (!hopper.contains(device)) hopper[device] = cuda::DeviceIsHopper();
    return hopper[device];
  }
#endif
  return runtime.gpu_kernels();
}

TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        bool may_fuse, const Runtime& runtime) {
  const int64_t tokens = hidden.size(0);
  const BoundModel model(hidden, head, runtime);
  const Tensor ids = targets.contiguous();
  TokenScores scores = TokenScores::Unwritten(hidden);
  WithType(runtime.dtype, [&]<typename T>(T) {
    const cuda::ScoreProblem<T> problem{model.As<T>(), Elements<int64_t>(ids, {tokens}, runtime),
                                        tokens, head.weight.size(0), scores.pointers()};
    Solve(problem, may_fuse, runtime);
  });
  return scores;
}

TokenComparison CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                              const Tensor& hidden, const Head& head, const Tensor& targets,
                              bool may_fuse, const Runtime& runtime) {
  const int64_t tokens = hidden.size(0);
  const int64_t vocabulary = head.weight.size(0);
  const BoundModel reference(reference_hidden, reference_head, runtime);
  const BoundModel model(hidden, head, runtime);
  const Tensor ids = targets.contiguous();
  TokenComparison comparison = TokenComparison::Unwritten(hidden);
  WithType(runtime.dtype, [&]<typename T>(T) {
    const cuda::CompareProblem<T> problem{{reference.As<T>(), model.As<T>()},
                                          Elements<int64_t>(ids, {tokens}, runtime),
                                          tokens,
                                          vocabulary,
                                          comparison.pointers()};
    Solve(problem, may_fuse, runtime);
  });
  return comparison;
}

}  // namespace winnow::gpu
