#include "ops/kernel_check.h"

#include <cmath>

#include "io/concat.h"
#include "io/progress.h"
#include "io/random.h"

namespace winnow {
namespace {

std::vector<KernelCheck*>& Registered() {
  static std::vector<KernelCheck*> checks;
  return checks;
}

// The 16-bit types get a few units in the last place, since the two forms round at other points.
double Tolerance(at::ScalarType dtype) {
  return dtype == at::kBFloat16 ? 0x1p-5 : dtype == at::kHalf ? 0x1p-8 : 2e-5;
}

std::string Describe(const KernelReport& report) {
  return Concat(report.kernel, " on ", report.device, " in ", report.dtype);
}

}  // namespace

KernelCheck::KernelCheck(std::string name, Applies applies, Measure measure)
    : name_(std::move(name)), applies_(std::move(applies)), measure_(std::move(measure)) {
  Registered().push_back(this);
}

KernelCheck::~KernelCheck() { std::erase(Registered(), this); }

KernelReport KernelCheck::Run(const Runtime& runtime) const {
  KernelReport report{name_, runtime.device.str(), DtypeName(runtime.dtype), INFINITY,
                      Tolerance(runtime.dtype)};
  try {
    report.error = measure_(runtime);
  } catch (const std::exception& error) {
    report.failure = error.what();
  }
  return report;
}

bool KernelCheck::Allows(const Runtime& runtime) {
  if (!runtime.tuned || !applies_(runtime)) return false;
  const std::lock_guard lock(mutex_);
  const auto [entry, first] = reports_.try_emplace({runtime.device.index(), runtime.dtype});
  KernelReport& report = entry->second;
  if (first) {
    report = Run(runtime);
    if (!report.passed()) {
      Warn(Concat("the tuned kernel ", Describe(report), " failed its check (",
                  report.failure.empty() ? Concat("error ", report.error) : report.failure,
                  "); using its plain form, which is slower"));
    }
  }
  return report.passed();
}

std::vector<KernelReport> CheckKernels(const Runtime& runtime) {
  std::vector<KernelReport> reports;
  for (const KernelCheck* check : Registered()) {
    if (check->applies_(runtime)) reports.push_back(check->Run(runtime));
  }
  return reports;
}

std::vector<std::string> KernelFallbacks() {
  std::vector<std::string> fallbacks;
  for (KernelCheck* check : Registered()) {
    const std::lock_guard lock(check->mutex_);
    for (const auto& [key, report] : check->reports_) {
      if (!report.passed()) fallbacks.push_back(Describe(report));
    }
  }
  return fallbacks;
}

double RelativeError(const Tensor& found, const Tensor& expected) {
  const Tensor exact = expected.to(at::kCPU, at::kDouble);
  const Tensor errors = (found.to(at::kCPU, at::kDouble) - exact).abs() / (1 + exact.abs());
  const auto largest = errors.max().item<double>();
  return std::isnan(largest) ? INFINITY : largest;
}

Tensor UniformTensor(at::IntArrayRef shape, uint64_t seed, const Runtime& runtime) {
  const Tensor values = at::empty(shape, at::kFloat);
  auto* data = values.data_ptr<float>();
  for (int64_t i = 0, size = values.numel(); i < size; ++i) {
    data[i] = static_cast<float>(2 * UniformDraw(seed, 0, i) - 1);
  }
  return values.to(runtime.options());
}

}  // namespace winnow
