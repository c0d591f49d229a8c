#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "ops/runtime.h"

namespace winnow {

struct KernelReport {
  std::string kernel;
  std::string device;
  std::string dtype;
  double error = 0;  // against the plain form, in the sense of RelativeError()
  double tolerance = 0;
  std::string failure;  // the message, if the kernel threw

  bool passed() const { return failure.empty() && error <= tolerance; }
};

// Guards a tuned kernel: it is used on a device and type only after it has matched its plain form
// there on a small, awkward problem. A static object of this class registers itself.
class KernelCheck {
 public:
  using Applies = std::function<bool(const Runtime&)>;
  using Measure = std::function<double(const Runtime&)>;  // the tuned form's RelativeError()

  KernelCheck(std::string name, Applies applies, Measure measure);
  ~KernelCheck();

  // Whether to run the tuned form. A mismatch is warned of once, and listed in KernelFallbacks().
  bool Allows(const Runtime& runtime);

 private:
  friend std::vector<KernelReport> CheckKernels(const Runtime& runtime);
  friend std::vector<std::string> KernelFallbacks();

  KernelReport Run(const Runtime& runtime) const;

  const std::string name_;
  const Applies applies_;
  const Measure measure_;
  std::mutex mutex_;
  std::map<std::pair<at::DeviceIndex, at::ScalarType>, KernelReport> reports_;  // the CPU is -1
};

// Checks every kernel that applies to the runtime's device and type.
std::vector<KernelReport> CheckKernels(const Runtime& runtime);
// The kernels that this process has had to replace by their plain form.
std::vector<std::string> KernelFallbacks();

// The largest |found - expected| / (1 + |expected|); infinite if either holds a NaN.
double RelativeError(const Tensor& found, const Tensor& expected);
// Values uniform in [-1, 1) that depend on the seed alone, on the runtime's device and in its type.
Tensor UniformTensor(at::IntArrayRef shape, uint64_t seed, const Runtime& runtime);

}  // namespace winnow
