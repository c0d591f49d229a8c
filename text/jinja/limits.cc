#include "text/jinja/limits.h"

#include "io/error.h"

namespace winnow::jinja {
namespace {

constexpr size_t kBytesPerStep = 64;
constexpr size_t kBytesPerAllocation = 96;

struct Budget {
  int64_t steps = 0;
  int64_t held = 0;
  int recursion = 0;
};

thread_local Budget budget;

[[noreturn]] void OutOfMemory() {
  throw InputError("the template's values take more than ", kMaxHeldBytes >> 20, " MiB");
}

}  // namespace

void ResetBudget() { budget = {}; }

void Spend(size_t steps) {
  budget.steps += static_cast<int64_t>(steps);
  if (budget.steps > kMaxSteps) {
    throw InputError("the template takes more than ", kMaxSteps, " steps");
  }
}

void SpendOnText(size_t bytes) { Spend(1 + bytes / kBytesPerStep); }

void CheckNesting(int depth) {
  if (depth > kMaxNesting) throw InputError("nested more than ", kMaxNesting, " deep");
}

void CheckTextSize(size_t bytes, size_t count) {
  if (count > 0 && bytes > kMaxTextBytes / count) {
    throw InputError("the text grows beyond ", kMaxTextBytes >> 20, " MiB");
  }
}

void CheckHeldSize(size_t bytes, size_t count) {
  if (count > 0 && bytes > kMaxHeldBytes / count) OutOfMemory();
}

void Append(std::string& text, std::string_view more) {
  CheckTextSize(text.size() + more.size());
  SpendOnText(more.size());
  text += more;
}

Recursion::Recursion() {
  if (budget.recursion == kMaxRecursion) {
    throw InputError("recursion goes more than ", kMaxRecursion, " deep");
  }
  ++budget.recursion;
}

Recursion::~Recursion() { --budget.recursion; }

Footprint::Footprint(size_t bytes) : bytes_(static_cast<int64_t>(bytes + kBytesPerAllocation)) {
  if (budget.held + bytes_ > int64_t{kMaxHeldBytes}) OutOfMemory();
  budget.held += bytes_;
}

Footprint::~Footprint() { budget.held -= bytes_; }

void Unsupported(std::string_view feature) { throw InputError(feature, " is not supported"); }

}  // namespace winnow::jinja
