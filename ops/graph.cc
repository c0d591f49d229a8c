#include "ops/graph.h"

#include <atomic>
#include <cstdlib>

#include <absl/strings/str_cat.h>

#include "io/context.h"
#include "io/progress.h"
#include "ops/cuda_device.h"
#include "ops/kernel_check.h"
#include "ops/norm.h"
#include "ops/side_stream.h"

#ifdef WINNOW_WITH_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeExit.h>
#endif

namespace winnow {
namespace {

// This many recordings that fail in a row, with memory to spare, show a fault that will not pass.
constexpr int kFailuresOfAFault = 3;

std::atomic<int64_t> replays = 0;

// Many short kernels, on an input that changes after they are recorded.
Problem GraphProblem(ProblemInputs& inputs) {
  const Runtime& runtime = inputs.runtime();
  const Tensor x = inputs.Values({inputs.shape().tokens, inputs.shape().hidden});
  const Tensor gain = inputs.Values({x.size(1)});
  constexpr int kLaunches = 16;
  const auto work = [=] {
    Tensor out;
    for (int i = 0; i < kLaunches; ++i) out = AddAndNorm(x, {}, 1, gain, 1e-2, runtime);
    return out;
  };
  auto graph = std::make_shared<Graph>(work, runtime);
  // So that a GPU on which nothing can be recorded fails the check.
  for (int i = 1; i < kFailuresOfAFault && !graph->recorded(); ++i)
    graph = std::make_shared<Graph>(work, runtime);
  x.copy_(inputs.Values(x.sizes()));
  return {.run = [graph]() -> Problem::Results { return {graph->Run()}; },
          .bytes = inputs.Bytes(2 * kLaunches * x.numel())};
}

// A recording takes its memory from LibTorch's cache, which is switched off for compute-sanitizer.
bool CanRecord(const Runtime& runtime) {
  return runtime.gpu_kernels() && std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") == nullptr;
}

KernelCheck graphs({"graph", CanRecord, GraphProblem,
                    [](const Runtime&) { return std::vector<KernelShape>{{.tokens = 2}}; },
                    Used::kInSteps});

std::string FirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

// By LibTorch's allocator, or in a call of CUDA's.
bool IsOutOfMemory(const std::exception& error) {
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         FirstLine(error.what()).ends_with("out of memory");
}

}  // namespace

#ifdef WINNOW_WITH_CUDA

// It calls CUDA itself. When a capture fails, at::cuda::CUDAGraph leaves the allocator believing
// that it is still under way, after which no cached memory is ever given back.
class Graph::Recording {
 public:
  Recording(const std::function<Tensor()>& work, at::Device device, const Recording* larger)
      : device_(device), pool_(larger != nullptr ? larger->pool_ : std::make_shared<Pool>(device)) {
    const c10::cuda::CUDAGuard on_device(device);
    const c10::cuda::CUDAStream stream = SideStream(device.index(), SideWork::kRecording);
    c10::cuda::device_synchronize();
    // After a failure too, the caller's stream must find the other one idle, and no error pending.
    const auto settle = c10::make_scope_exit([] {
      cudaDeviceSynchronize();
      cudaGetLastError();
    });
    Tensor expected;
    {
      const c10::cuda::CUDAStreamGuard on_stream(stream);
      // This run also does one-time setup, such as cuBLAS's workspace, which cannot be captured.
      expected = work().cpu();
    }
    // The pool cannot draw on LibTorch's cache, which cannot be emptied during a capture.
    ReturnCachedMemory(device);
    // The result stays out of the pool, where the replay of another graph would overwrite it.
    result_ = at::zeros(expected.sizes(), expected.options().device(device));
    Capture([&] { result_.copy_(work()); }, stream);
    error_ = RelativeError(Replay().cpu().nan_to_num(), expected.nan_to_num());
  }

  // Of the first replay, against the work itself.
  double error() const { return error_; }

  Tensor Replay() {
    const c10::cuda::CUDAGuard on_device(device_);
    C10_CUDA_CHECK(cudaGraphLaunch(launchable_.get(), c10::cuda::getCurrentCUDAStream()));
    return result_;
  }

 private:
  // Memory that LibTorch sets aside for recordings' temporaries, for as long as this lives.
  struct Pool {
    explicit Pool(at::Device on) : device(on.index()) {}
    Pool(const Pool&) = delete;
    ~Pool() {
      for (; captures > 0; --captures) c10::cuda::CUDACachingAllocator::releasePool(device, id);
    }

    const at::DeviceIndex device;
    const c10::MempoolId_t id = at::cuda::graph_pool_handle();
    int captures = 0;  // LibTorch counts each as a user of the pool
  };

  struct Destroy {
    void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
    void operator()(cudaGraphExec_t launchable) const { cudaGraphExecDestroy(launchable); }
  };

  void Capture(const std::function<void()>& work, c10::cuda::CUDAStream stream) {
    namespace allocator = c10::cuda::CUDACachingAllocator;
    const c10::cuda::CUDAStreamGuard on_stream(stream);
    allocator::beginAllocateToPool(pool_->device, pool_->id,
                                   [stream](cudaStream_t asking) { return asking == stream; });
    ++pool_->captures;
    const auto end_allocating =
        c10::make_scope_exit([&] { allocator::endAllocateToPool(pool_->device, pool_->id); });

    // Other threads, such as NCCL's, may go on calling CUDA.
    C10_CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    const std::unique_ptr<CUgraph_st, Destroy> captured(graph);
    if (failure) std::rethrow_exception(failure);
    C10_CUDA_CHECK(status);

    cudaGraphExec_t launchable = nullptr;
    // The flag is for LibTorch's other allocator, with which a graph allocates for itself.
    C10_CUDA_CHECK(cudaGraphInstantiateWithFlags(&launchable, graph,
                                                 cudaGraphInstantiateFlagAutoFreeOnLaunch));
    launchable_.reset(launchable);
  }

  const at::Device device_;
  const std::shared_ptr<Pool> pool_;
  Tensor result_;
  std::unique_ptr<CUgraphExec_st, Destroy> launchable_;
  double error_ = 0;
};

#else

class Graph::Recording {
 public:
  Recording(const std::function<Tensor()>& /*work*/, at::Device /*device*/,
            const Recording* /*larger*/) {
    throw std::logic_error("this winnow was built without CUDA");
  }
  double error() const { return 0; }
  Tensor Replay() { return {}; }
};

#endif

Graph::Graph(std::function<Tensor()> work, const Runtime& runtime, const Graph* larger)
    : work_(std::move(work)) {
  if (!runtime.device.is_cuda() || !Records(runtime)) return;
  static std::atomic<int> failures_in_a_row = 0;
  try {
    recording_ = std::make_unique<Recording>(
        work_, runtime.device, larger != nullptr ? larger->recording_.get() : nullptr);
    failures_in_a_row = 0;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    const bool out_of_memory = IsOutOfMemory(error);
    const std::string cause = out_of_memory ? "out of device memory" : FirstLine(error.what());
    if (!out_of_memory && ++failures_in_a_row >= kFailuresOfAFault) {
      graphs.Reject(runtime, cause);
    } else {
      WarnOfThisRank(absl::StrCat("a CUDA graph could not be recorded (", cause,
                                  "); its steps go without one, which is slower"));
    }
    return;
  }
  if (const double error = recording_->error(); error > KernelCheck::Tolerance(runtime)) {
    recording_.reset();
    graphs.Reject(runtime, absl::StrCat("a replay has an error of ", error));
  }
}

Graph::~Graph() = default;

bool Graph::Records(const Runtime& runtime) { return graphs.Allows(runtime); }

int64_t Graph::Replays() { return replays; }

Tensor Graph::Run() {
  if (!recording_) return work_();
  ++replays;
  return recording_->Replay();
}

}  // namespace winnow
