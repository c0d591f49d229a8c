// Stacks and bfloat16 against single experts in float32, which refit_test.py holds to PyTorch.

#include "engine/training/trainable_experts.h"
#include "strategy/repairing/repair_walk.h"
#include "strategy/sample.h"
#include "tests/support/runtimes.h"

namespace winnow {
namespace {

TEST(Parameter, MovesEachTensorOfAStackAsIfItWereAlone) {
  const Tensor first =
      UniformTensor({3, 5, 4}, 1, {}) * at::tensor({1.F, 30.F, 0.F}).view({3, 1, 1});
  Parameter stack(first.clone(), at::kFloat);
  std::vector<Parameter> alone;
  for (const Tensor& tensor : first.split(1)) alone.emplace_back(tensor.clone(), at::kFloat);
  for (int step = 0; step < 5; ++step) {
    const Tensor gradient = UniformTensor(first.sizes(), 2 + step, {});
    stack.Step(gradient, 0.1);
    for (int i = 0; i < 3; ++i) alone[i].Step(gradient.narrow(0, i, 1), 0.1);
  }
  for (int i = 0; i < 3; ++i)
    EXPECT_LE(RelativeError(stack.value().detach()[i], alone[i].value().detach()[0]), 1e-5);
  EXPECT_GT(RelativeError(stack.Exact(), first), 0.1);
}

TEST(Parameter, AddsUpStepsThatAreTooSmallForBfloat16) {
  for (const int64_t tensors : {1, 2}) {
    const Tensor first = at::tensor({1.F, 3.F}).repeat({tensors, 1});  // of deviation 1
    Parameter parameter(first.clone(), at::kBFloat16);
    for (int step = 0; step < 250; ++step) parameter.Step(first.new_ones(first.sizes()), 1e-3);
    EXPECT_TRUE(parameter.value().equal((first - 0.25).to(at::kBFloat16)));
  }
}

TEST(RepairCost, CountsTheStepsOfTheTokensThatFit) {
  const ModelConfig config = ReadModelConfig(WINNOW_SOURCE_DIR "/models/pocket-moe");
  const Treatment refit{.repair = RepairOf(MakeMethod("reap:refit=true,refit_epochs=2").options)};
  const auto cost = [&](int64_t tokens, const Runtime& runtime) {
    return RepairCost(refit, config, 16, tokens, runtime);
  };
  // 7,680 of 8,192 tokens are trained on, 512 at a time. A CPU calls backward() for each of the 16
  // experts and a GPU for all together, and each once more for the router.
  EXPECT_EQ(cost(8'192, {}).layer.backward_calls, 2 * 15 * 17);
  EXPECT_EQ(cost(8'192, {.device = at::kCUDA}).layer.backward_calls, 2 * 15 * 2);

  const RepairCost small = cost(262'144, {.memory = 200 << 20});
  EXPECT_LT(small.tokens_that_fit, 262'144 / 8);
  EXPECT_EQ(small.layer.moved_bytes, cost(small.tokens_that_fit, {}).layer.moved_bytes);
}

TEST(Refit, SamplesForATinyModelAndSlowsDownForALargeOneOnlyAfterNarrowing) {
  const ModelConfig tiny = ReadModelConfig(WINNOW_SOURCE_DIR "/models/pocket-moe");
  const ModelConfig large = tiny.WithWidth(1'024);
  const Runtime runtime;
  const auto refit = RepairOf(MakeMethod("reap:refit=true,refit_rate=0.75").options)->object;
  const auto rate_and_sampled = [&](const ModelConfig& config, bool narrowed) {
    const RepairSite site(config, runtime, narrowed);
    return std::pair(std::get<double>(refit->SettingsFor(site).at(1).second),
                     refit->SampledTokens(site, 100));
  };
  EXPECT_EQ(rate_and_sampled(tiny, false), std::pair(0.75, int64_t{0}));
  EXPECT_EQ(rate_and_sampled(tiny, true), std::pair(0.75, int64_t{300}));
  EXPECT_EQ(rate_and_sampled(large, false), std::pair(0.75, int64_t{0}));
  EXPECT_EQ(rate_and_sampled(large, true), std::pair(0.25, int64_t{0}));
}

using TrainableExpertsTest = OnEveryRuntime;
using PlaceAndType = TrainableExpertsTest::ParamType;

// Some experts get no token of a batch this small.
TEST_P(TrainableExpertsTest, LowerTheErrorAsTheyDoInFloat32) {
  const Variant variant(std::make_shared<Checkpoint>(WINNOW_SOURCE_DIR "/models/pocket-moe"));
  const auto errors = [&](const Runtime& runtime) {
    const Tensor x = UniformTensor({24, 192}, 1, {runtime.device});
    const Examples examples{x, UniformTensor(x.sizes(), 2, {runtime.device}), x.new_ones({24})};
    TrainableExperts experts(variant, 0, 0, 32, /*batch=*/12, runtime);
    const auto error = [&] {
      const Tensor left = examples.target.clone();
      experts.AddOutput(x, -1, left);
      return left.square().mean().item<double>();
    };
    const double before = error();
    experts.Train(examples, RandomOrder(24, 0), 0.03, 0.02);
    return std::pair(before, error());
  };
  const auto [before, exact] = errors({});
  ASSERT_LT(exact, 0.95 * before);
  EXPECT_NEAR(errors(runtime_).second, exact, 0.1 * (before - exact));
}

INSTANTIATE_TEST_SUITE_P(, TrainableExpertsTest,
                         testing::Values(PlaceAndType("tiles", at::kBFloat16),
                                         PlaceAndType("widened", at::kBFloat16),
                                         PlaceAndType("cuda", at::kFloat),
                                         PlaceAndType("cuda", at::kBFloat16)),
                         TrainableExpertsTest::Name);

}  // namespace
}  // namespace winnow
