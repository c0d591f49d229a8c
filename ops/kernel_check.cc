#include "ops/kernel_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/str_cat.h>
#include <c10/util/ScopeExit.h>

#include "io/context.h"
#include "io/progress.h"

namespace winnow {
namespace {

// The kernel whose check this thread is in, and whose tuned form must therefore run.
thread_local const KernelCheck* under_check = nullptr;

std::vector<KernelCheck*>& Registered() {
  static std::vector<KernelCheck*> checks;
  return checks;
}

std::string Describe(const KernelReport& report) {
  return absl::StrCat(report.kernel, " on ", report.device, " in ", report.dtype);
}

}  // namespace

KernelCheck::KernelCheck(KernelInfo info) : info_(std::move(info)) {
  const auto later = [&](const KernelCheck* other) { return other->info_.name > info_.name; };
  Registered().insert(std::find_if(Registered().begin(), Registered().end(), later), this);
}

KernelCheck::~KernelCheck() { std::erase(Registered(), this); }

const std::vector<KernelCheck*>& KernelCheck::All() { return Registered(); }

// The CPU's index is -1.
KernelCheck::Key KernelCheck::KeyOf(const Runtime& runtime) {
  return {runtime.device.index(), runtime.dtype, runtime.products, runtime.gpu_kernels()};
}

// The 16-bit types get a few units in the last place.
double KernelCheck::Tolerance(const Runtime& runtime) {
  if (runtime.arithmetic() == at::kFloat) return kFloat32Tolerance;
  return runtime.arithmetic() == at::kBFloat16 ? 0x1p-5 : 0x1p-8;
}

KernelReport KernelCheck::Run(const Runtime& runtime) const {
  KernelReport report{info_.name, runtime.device.str(), DtypeName(runtime.arithmetic()), 0,
                      Tolerance(runtime)};
  Runtime tuned = runtime;
  tuned.tuned = true;
  const auto restore =
      c10::make_scope_exit([outer = std::exchange(under_check, this)] { under_check = outer; });
  try {
    for (const KernelShape& shape : info_.checked_shapes(tuned)) {
      report.error = std::max(report.error, ProblemError(info_.problem, shape, tuned));
    }
  } catch (const c10::OutOfMemoryError&) {
    throw;  // no fault of the kernel's: the caller makes room, and it is checked again
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    report.error = INFINITY;
    report.failure = error.what();
  }
  return report;
}

bool KernelCheck::Allows(const Runtime& runtime) {
  if (!runtime.tuned || !info_.applies(runtime)) return false;
  if (under_check == this) return true;
  const std::lock_guard lock(mutex_);
  const Key key = KeyOf(runtime);
  if (!reports_.contains(key)) Remember(runtime, Run(runtime));
  return reports_.at(key).passed();
}

void KernelCheck::Reject(const Runtime& runtime, const std::string& failure) {
  if (under_check == this) throw std::runtime_error(failure);
  const std::lock_guard lock(mutex_);
  Remember(runtime, {info_.name, runtime.device.str(), DtypeName(runtime.arithmetic()), INFINITY,
                     Tolerance(runtime), failure});
}

void KernelCheck::Remember(const Runtime& runtime, const KernelReport& report) {
  reports_[KeyOf(runtime)] = report;
  if (report.passed()) return;
  WarnOfThisRank(
      absl::StrCat("the tuned kernel ", Describe(report), " failed its check (",
                   report.failure.empty() ? absl::StrCat("error ", report.error) : report.failure,
                   "); using a plainer form, which is slower"));
}

std::vector<KernelReport> CheckKernels(const Runtime& runtime) {
  std::vector<KernelReport> reports;
  for (const KernelCheck* check : Registered()) {
    if (check->info().applies(runtime)) reports.push_back(check->Run(runtime));
  }
  return reports;
}

bool StepsAreTuned(const Runtime& runtime) {
  return std::all_of(Registered().begin(), Registered().end(), [&](KernelCheck* check) {
    const KernelInfo& info = check->info();
    return info.used == Used::kInPasses || !info.applies(runtime) || check->Allows(runtime);
  });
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

}  // namespace winnow
