// Long work that is cut short, or runs out of memory, at an exact point: one of its allocations.

#include <atomic>

#include <c10/core/CPUAllocator.h>
#include <gmock/gmock.h>

#include "engine/generate.h"
#include "eval/endings.h"
#include "eval/records.h"
#include "io/random.h"
#include "strategy/planning.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace winnow {
namespace {

struct Killed : std::exception {};

// LibTorch's allocator for as long as it lives.
class FailingAllocator : public c10::Allocator {
 public:
  FailingAllocator() { c10::SetCPUAllocator(this); }
  ~FailingAllocator() override { c10::SetCPUAllocator(usual_); }

  c10::DataPtr allocate(size_t bytes) override {
    const int64_t index = count++;
    if (index == killed_at) throw Killed();
    TORCH_CHECK_WITH(OutOfMemoryError, index != full_at && bytes <= largest, "out of memory");
    return usual_->allocate(bytes);
  }
  c10::DeleterFnPtr raw_deleter() const override { return usual_->raw_deleter(); }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  std::atomic<int64_t> count = 0;
  int64_t killed_at = -1;
  int64_t full_at = -1;
  size_t largest = SIZE_MAX;

 private:
  c10::Allocator* usual_ = c10::GetCPUAllocator();
};

std::vector<Row> RandomRows(int count, int length) {
  std::vector<Row> rows(count, {.prompt_length = 1});
  for (int row = 0; row < count; ++row) {
    for (int at = 0; at < length - row % 5; ++at)
      rows[row].ids.push_back(static_cast<Token>(3 + 4'000 * UniformDraw(1, row, at)));
  }
  return rows;
}

class Failures : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { setenv("WINNOW_SAVE_SECONDS", "0", 1); }
  void TearDown() override { unsetenv("WINNOW_SAVE_SECONDS"); }

  Savepoint SavepointFor(const std::string& fingerprint) const {
    return {scratch_.path() / "saved", [fingerprint] { return fingerprint; }};
  }

  // All the numbers that the work gives.
  Tensor Work(const Savepoint& savepoint) const {
    Decoder decoder(Variant(pocket_), {});
    const std::vector<Row> rows = RandomRows(80, 48);
    const std::vector<CalibrationData> data = {{"a", RandomRows(20, 30)}, {"b", rows}};
    std::vector<Tensor> parts;
    if (GetParam() == "calibrate") {
      for (const auto& source :
           Calibrate(decoder, data, {"gated-norm", "largest-output"}, savepoint).sources) {
        for (const auto& [name, field] : source.fields) parts.push_back(field);
      }
    } else if (GetParam() == "generate") {
      const GenerationOptions options{
          .max_new_tokens = 9, .sampling = {.temperature = 1}, .batch = 16};
      for (const Completion& completion :
           Generate(decoder, SequencesOf(RandomRows(40, 30)), options, 0, "", savepoint)) {
        parts.push_back(Indices(completion.ids));
      }
    } else if (GetParam() == "score") {
      const Path path = scratch_.path() / "scores";
      const ScoringOptions options{.savepoint = savepoint, .observed_layers = {0}};
      for (const auto& [name, sum] : WriteScores(path, decoder, rows, options, {"log_prob"}))
        parts.push_back(sum);
      for (const auto& row : ReadPerToken(path, "log_prob"))
        parts.push_back(at::tensor(row, at::kDouble));
    } else if (GetParam() == "endings") {
      parts.push_back(ScoreEndings(decoder, rows, "", savepoint).log_likelihoods);
    } else {
      const Method method = MakeMethod("random:refit=true,refit_epochs=1,refit_tokens=512");
      const Variant variant(pocket_,
                            MakePlan(method, {.keep = 8},
                                     {pocket_, {}, data, {}, scratch_.path() / "out", savepoint}));
      for (const auto& [layer, plan] : variant.plan().layers) {
        parts.insert(parts.end(), {plan.router, variant.ExpertAt(layer, 7).down});
      }
    }
    for (Tensor& part : parts) part = part.flatten().to(at::kDouble);
    return at::cat(parts);
  }

  // The first time, the kernels are checked too.
  std::pair<Tensor, int64_t> UnbrokenWithAllocations() {
    Work({});
    allocator_.count = 0;
    const Tensor result = Work({});
    return {result, allocator_.count.exchange(0)};
  }

  const Scratch scratch_;
  const std::shared_ptr<const Checkpoint> pocket_ =
      std::make_shared<Checkpoint>(WINNOW_SOURCE_DIR "/models/pocket-moe");
  FailingAllocator allocator_;
};

TEST_P(Failures, WorkThatIsCutShortGoesOnToTheSameResult) {
  const auto [unbroken, allocations] = UnbrokenWithAllocations();
  allocator_.killed_at = allocations * 3 / 4;
  EXPECT_THROW(Work(SavepointFor("same")), Killed);
  allocator_.killed_at = -1;
  allocator_.count = 0;
  EXPECT_TRUE(Work(SavepointFor("same")).equal(unbroken));
  EXPECT_LT(allocator_.count.exchange(0), allocations * 3 / 4);

  EXPECT_TRUE(Work(SavepointFor("changed")).equal(unbroken));
  EXPECT_GE(allocator_.count, allocations);
}

TEST_P(Failures, RunningOutOfMemoryInTheMiddleCountsNothingTwice) {
  const auto [unbroken, allocations] = UnbrokenWithAllocations();
  allocator_.full_at = allocations / 2;
  EXPECT_TRUE(Work({}).allclose(unbroken, /*rtol=*/1e-12, /*atol=*/1e-12));
}

INSTANTIATE_TEST_SUITE_P(Of, Failures,
                         testing::Values("calibrate", "generate", "score", "endings", "refit"));

class Shortage : public Failures {};

TEST_P(Shortage, BatchesShrinkUntilTheyFit) {
  const Tensor unbroken = Work({});
  allocator_.largest = 600'000;  // the experts' outputs for a batch take 3 MB
  EXPECT_TRUE(Work({}).allclose(unbroken, /*rtol=*/1e-12, /*atol=*/1e-12));
  allocator_.largest = 10'000;
  EXPECT_THAT(ErrorOf([&] { Work({}); }), testing::HasSubstr("even with the smallest batches"));
}

INSTANTIATE_TEST_SUITE_P(Of, Shortage, testing::Values("calibrate", "generate"));

}  // namespace
}  // namespace winnow
