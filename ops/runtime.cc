#include "ops/runtime.h"

#include <fstream>

#include <absl/strings/numbers.h>

#include "io/error.h"
#include "io/units.h"
#include "ops/parallel.h"

#ifdef WINNOW_WITH_CUDA
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace winnow {
namespace {

#ifdef WINNOW_WITH_CUDA
constexpr bool kBuiltWithCuda = true;
#else
constexpr bool kBuiltWithCuda = false;
#endif

at::Device ChooseDevice(const std::string& name) {
  if (name == "cpu" || (name == "auto" && CudaDeviceCount() == 0)) return at::kCPU;
  int index = 0;
  const bool numbered =
      name.starts_with("cuda:") && absl::SimpleAtoi(name.substr(5), &index) && index >= 0;
  if (name != "auto" && name != "cuda" && !numbered) {
    throw InputError("--device: ", UnknownName("device", name, {"auto", "cpu", "cuda", "cuda:N"}));
  }
  if (!kBuiltWithCuda) throw InputError("--device ", name, ": this winnow was built without CUDA");
  if (index >= CudaDeviceCount()) {
    throw InputError("--device ", name, ": no such GPU; CUDA finds ", CudaDeviceCount());
  }
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

at::ScalarType ChooseDtype(const std::string& name, at::Device device, at::ScalarType stored) {
  if (name == "auto") {
    return device.is_cuda() || (stored == at::kBFloat16 && CpuHasBfloat16()) ? stored : at::kFloat;
  }
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16, at::kHalf}) {
    if (name == DtypeName(dtype)) return dtype;
  }
  throw InputError("--dtype: ",
                   UnknownName("type", name, {"auto", "float32", "bfloat16", "float16"}));
}

// What the kernel could give this process, within its container's limit if it has one.
int64_t FreeHostMemory() {
  int64_t free = Runtime().memory;
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (int64_t kib = 0; word == "MemAvailable:" && meminfo >> kib) free = kib * 1024;
  }
  int64_t limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) free = std::min(free, limit);
  return free;
}

int64_t FreeMemory([[maybe_unused]] at::Device device) {
#ifdef WINNOW_WITH_CUDA
  if (device.is_cuda()) {
    const c10::cuda::CUDAGuard guard(device);
    size_t free = 0;
    size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return static_cast<int64_t>(free);
  }
#endif
  return FreeHostMemory();
}

}  // namespace

Runtime MakeRuntime(const RuntimeOptions& options, at::ScalarType stored) {
  if (options.kernels != "tuned" && options.kernels != "plain") {
    throw InputError("--kernels: ", UnknownName("choice", options.kernels, {"tuned", "plain"}));
  }
  if (options.threads > 0) SetThreadCount(options.threads);
  const at::Device device = ChooseDevice(options.device);
  const int64_t memory = options.memory.empty()
                             ? FreeMemory(device) / 20 * 19
                             : AtPlace("--memory", [&] { return ParseBytes(options.memory); });
  return {device, ChooseDtype(options.dtype, device, stored), options.kernels == "tuned", memory};
}

int CudaDeviceCount() {
#ifdef WINNOW_WITH_CUDA
  // Asked directly: LibTorch warns on every machine that has no driver.
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
#else
  return 0;
#endif
}

bool CpuHasBfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

std::string DtypeName(at::ScalarType dtype) {
  switch (dtype) {
    case at::kFloat:
      return "float32";
    case at::kBFloat16:
      return "bfloat16";
    case at::kHalf:
      return "float16";
    default:
      return c10::toString(dtype);
  }
}

}  // namespace winnow
