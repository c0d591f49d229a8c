#include "ops/graph.h"

#include <cstdlib>

#include "ops/kernel_check.h"
#include "ops/norm.h"
#include "ops/side_stream.h"

#ifdef WINNOW_WITH_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace winnow {
namespace {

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
  const auto graph = std::make_shared<Graph>(work, runtime);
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

}  // namespace

#ifdef WINNOW_WITH_CUDA

class Graph::Recording {
 public:
  Recording(const std::function<Tensor()>& work, const Runtime& runtime) {
    const c10::cuda::CUDAGuard on_device(runtime.device);
    c10::cuda::device_synchronize();
    Tensor expected;
    {
      const c10::cuda::CUDAStreamGuard on_stream(SideStream(runtime.device.index()));
      // It also does all that happens only the first time, and that cannot be recorded.
      expected = work();
      c10::cuda::device_synchronize();
      Capture(work);
    }
    const double error = RelativeError(Replay().nan_to_num(), expected.nan_to_num());
    TORCH_CHECK(error <= KernelCheck::Tolerance(runtime), "a replay has an error of ", error);
  }

  Tensor Replay() {
    graph_.replay();
    return result_;
  }

 private:
  void Capture(const std::function<Tensor()>& work) {
    graph_.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    try {
      result_ = work();
    } catch (const std::exception&) {
      graph_.capture_end();  // or the stream would stay unusable
      throw;
    }
    graph_.capture_end();
  }

  at::cuda::CUDAGraph graph_;
  Tensor result_;
};

#else

class Graph::Recording {
 public:
  Recording(const std::function<Tensor()>& /*work*/, const Runtime& /*runtime*/) {
    throw std::logic_error("this winnow was built without CUDA");
  }
  Tensor Replay() { return {}; }
};

#endif

Graph::Graph(std::function<Tensor()> work, const Runtime& runtime) : work_(std::move(work)) {
  if (!runtime.device.is_cuda() || !Records(runtime)) return;
  try {
    recording_ = std::make_unique<Recording>(work_, runtime);
  } catch (const std::exception& error) {
    graphs.Reject(runtime, error.what());
  }
}

Graph::~Graph() = default;

bool Graph::Records(const Runtime& runtime) { return graphs.Allows(runtime); }

Tensor Graph::Run() { return recording_ ? recording_->Replay() : work_(); }

}  // namespace winnow
