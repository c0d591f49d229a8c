#include "commands/host.h"

#include <ATen/Context.h>
#include <absl/cleanup/cleanup.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/InferenceMode.h>

#include "commands/libtorch.h"
#include "io/host_cores.h"
#include "ops/cuda_device.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

int ThreadsFor(const Context& context) {
  if (context.runtime.threads > 0) return context.runtime.threads;
  return context.ranks.threads > 0 ? context.ranks.threads : UsableThreads(ThreadCount());
}

// Setting the count also stops MKL from choosing its own, so it is not set without need.
void UseThreads(int threads) {
  if (threads != ThreadCount()) SetThreadCount(threads);
}

// While it lives, new tensors are float32 by default and float32 products are exact, whatever the
// host has set. These settings are the whole process's, so they are written only if they differ.
class ExactFloat32 {
 public:
  ExactFloat32() {
    if (dtype_ != at::kFloat) c10::set_default_dtype(caffe2::TypeMeta::Make<float>());
    if (IsLossy()) SetCpuPrecision(at::Float32Precision::IEEE);
  }
  ~ExactFloat32() {
    if (dtype_ != at::kFloat) c10::set_default_dtype(dtype_);
    if (IsLossy()) SetCpuPrecision(cpu_precision_);
  }

 private:
  bool IsLossy() const {
    return cpu_precision_ == at::Float32Precision::BF16 ||
           cpu_precision_ == at::Float32Precision::TF32;
  }
  static void SetCpuPrecision(at::Float32Precision precision) {
    at::globalContext().setFloat32Precision(at::Float32Backend::MKLDNN, at::Float32Op::MATMUL,
                                            precision);
  }

  const caffe2::TypeMeta dtype_ = c10::get_default_dtype();
  const at::Float32Precision cpu_precision_ =
      at::globalContext().float32Precision(at::Float32Backend::MKLDNN, at::Float32Op::MATMUL);
  const at::NoTF32Guard on_gpus_;
};

}  // namespace

void RunInContext(const Context& context, const std::function<void()>& work) {
  RequireOwnLibTorch();
  const ContextScope scope(context);
  const absl::Cleanup restore = [threads = ThreadCount(),
                                 cudnn = at::globalContext().userEnabledCuDNNSDP()] {
    UseThreads(threads);
    RestoreGpu();
    at::globalContext().setSDPUseCuDNN(cudnn);
  };
  UseThreads(ThreadsFor(context));
  // cuDNN's attention compiles code for every new shape, and here the lengths keep changing.
  at::globalContext().setSDPUseCuDNN(false);
  // A host may have switched autograd off, and repairs need it.
  const c10::InferenceMode with_autograd(false);
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const ExactFloat32 exact;
  work();
}

}  // namespace winnow
