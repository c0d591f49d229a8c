// How often the verdict makes a false claim, on simulated runs whose methods are equally good.
// WINNOW_SIMULATED_RUNS sets the number of runs of each scenario, and prints the rates.

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <random>

#include <gtest/gtest.h>

#include "io/concat.h"
#include "report/analysis/shipping.h"
#include "report/analysis/verdict.h"

namespace winnow {
namespace {

struct Scenario {
  const char* name;
  int methods;
  int ratios;
  int seeds;
  int samples;
  double noise;           // the deviation of a row's log KL between variants
  double seed_noise = 0;  // and of a whole variant's
  double loops = 0;       // the variants' rate; there are no prompts at 0
  double original_loops = 0;
  double accuracy = 0;  // of every model; there are no tasks at 0
};

// Every variant's expected KL.
constexpr double kKl = 0.4;

class Simulation {
 public:
  Simulation(const Scenario& scenario, uint64_t seed) : scenario_(scenario), random_(seed) {
    for (int i = 0; i < scenario.samples; ++i) difficulty_.push_back(Factor(0.3));
    results_.seed = seed;
    results_.sources = {{SourceKind::kText, "text"}};
    const std::vector<std::string> names(scenario.samples);
    if (scenario.loops > 0) results_.sources.push_back({SourceKind::kPrompts, "chat", "", names});
    if (scenario.accuracy > 0)
      results_.sources.push_back({.kind = SourceKind::kTasks, .name = "task", .ids = names});
    results_.answer_metrics = {
        {"loop_rate",
         "",
         {"Loop rate", MetricKind::kRate, "loops", MetricFault{0.1, "loops", "looping"}}}};
    // Each variant lies just beyond this limit.
    results_.limits = {{LimitKind::kKl, "", 0.999 * kKl}};
    Add({.name = "original", .kind = VariantKind::kOriginal, .contender = "original"}, 0,
        scenario.original_loops);
  }

  // `lead` is the share by which the first method's KL is really lower.
  const Results& Run(double lead) {
    for (int ratio = 1; ratio <= scenario_.ratios; ++ratio) {
      for (int method = 0; method < scenario_.methods; ++method) {
        for (int seed = 0; seed < scenario_.seeds; ++seed) {
          const std::string contender = Concat("m", method, "-", ratio);
          Add({.name = Concat(contender, "-", seed),
               .method = Concat("m", method),
               .ratio = 0.1 * ratio,
               .seed = seed,
               .contender = contender,
               .bytes = 100 - ratio},
              kKl * (method == 0 ? 1 - lead : 1) * Factor(scenario_.seed_noise), scenario_.loops);
        }
      }
    }
    return results_;
  }

 private:
  // A skewed factor whose mean is 1.
  double Factor(double deviation) {
    return std::exp(deviation * std::normal_distribution()(random_) - deviation * deviation / 2);
  }
  bool Happens(double rate) { return std::bernoulli_distribution(rate)(random_); }

  void Add(VariantResult variant, double kl, double loops) {
    for (const double difficulty : difficulty_) {
      variant.text["text"].rows.push_back({100, 1, kl * difficulty * Factor(scenario_.noise)});
      if (scenario_.accuracy > 0)
        variant.tasks["task"].push_back({Happens(scenario_.accuracy) ? 1.0 : 0.0});
      if (scenario_.loops == 0) continue;
      const bool looped = Happens(loops);
      variant.prompts["chat"].completions.push_back(
          {.stopped = !looped, .values = {{"loop_rate", looped ? 1 : 0}}});
    }
    results_.variants.push_back(std::move(variant));
  }

  Scenario scenario_;
  std::mt19937_64 random_;
  std::vector<double> difficulty_;
  Results results_;
};

class FalseVerdicts : public testing::TestWithParam<Scenario> {};

TEST_P(FalseVerdicts, AreAtMostOneInTwenty) {
  const Scenario& scenario = GetParam();
  const char* wanted = std::getenv("WINNOW_SIMULATED_RUNS");
  const int runs = wanted != nullptr ? std::stoi(wanted) : 100;
  double winners = 0;
  double flags = 0;
  double shipped = 0;
  for (int run = 0; run < runs; ++run) {
    Simulation simulation(scenario, run);
    const Analysis analysis(simulation.Run(/*lead=*/0));
    winners += std::ranges::any_of(Picks(analysis), &Pick::decided) ? 1 : 0;
    flags += std::ranges::any_of(analysis.contenders, &VariantFigures::degenerate) ? 1 : 0;
    // With noise between seeds, some variants really are within the limit.
    if (scenario.seed_noise == 0) shipped += DecideShipping(analysis).choice != nullptr ? 1 : 0;
  }
  if (wanted != nullptr) {
    std::cout << scenario.name << ": winner " << winners / runs << ", flag " << flags / runs
              << ", shipped " << shipped / runs << "\n";
  }
  // A short simulation may exceed the true rate by chance: here by up to two standard errors.
  const double most = 0.05 + (wanted != nullptr ? 0 : 2 * std::sqrt(0.05 * 0.95 / runs));
  EXPECT_LE(winners / runs, most);
  // Ten rows cannot bound a mean whose tail is as heavy as HeavyTails' is.
  if (scenario.noise < 1) {
    EXPECT_LE(shipped / runs, most);
  }
  if (scenario.loops == scenario.original_loops) {
    EXPECT_LE(flags / runs, most);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Equal, FalseVerdicts,
    testing::Values(Scenario{"TwoMethods", 2, 1, 1, 16, 0.2},
                    Scenario{"HeavyTails", 2, 1, 1, 10, 1.0}, Scenario{"Sweep", 6, 3, 1, 16, 0.2},
                    Scenario{"TwoSeeds", 2, 2, 2, 16, 0.2, 0.1},
                    Scenario{"ThreeSeeds", 2, 1, 3, 16, 0.05, 0.2},
                    Scenario{"AllLoop", 2, 2, 1, 16, 0.2, 0, 0.5},
                    Scenario{"OriginalLoopsToo", 3, 1, 1, 16, 0.2, 0, 0.3, 0.3},
                    Scenario{"Tasks", 2, 1, 1, 50, 0.2, 0, 0, 0, 0.8}),
    [](const auto& info) { return info.param.name; });

// A verdict that never names a winner would pass the test above.
TEST(TrueVerdicts, AreFound) {
  for (int run = 0; run < 20; ++run) {
    Simulation simulation({"", 4, 2, 1, 32, 0.2}, run);
    const Analysis analysis(simulation.Run(/*lead=*/0.3));
    for (const Pick& pick : Picks(analysis)) {
      EXPECT_EQ(pick.outcome, Outcome::kClear);
      EXPECT_EQ(pick.winner->first().method, "m0");
    }
  }
}

}  // namespace
}  // namespace winnow
