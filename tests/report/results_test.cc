#include "report/results/results.h"

#include <fstream>
#include <limits>
#include <map>

#include <gmock/gmock.h>

#include "io/json.h"
#include "report/page/page.h"
#include "report/report.h"
#include "report/results/csv.h"
#include "report/results/csv_tables.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace winnow {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The least that has every part.
Results Example() {
  const CompletionResult completion{
      .tokens = 7, .stopped = true, .cross_perplexity = 1.0 / 0.3, .values = {{"loop_rate", 1}}};
  const MetricStyle loops{"Loop rate", MetricKind::kRate, "loops",
                          MetricFault{0.1, "loops", "looping"}};
  const VariantResult original{.name = "original",
                               .kind = VariantKind::kOriginal,
                               .contender = "original",
                               .bytes = 60'000'000'000,
                               .stock_bytes = 60'000'000'000,
                               .prompts = {{"chat", {{completion}}}},
                               .text = {{"wiki", {{{.tokens = 9, .nll = 2}}}}},
                               .choices = {{"quiz", {{true, false}}}},
                               .depth = {{1.5, 4}, {2.5, 3}},
                               .subspace = {{3, {{0, -1, 0.5}, {1, 1, -0.5}}}}};
  VariantResult merged = original;
  merged.name = merged.contender = "m-smoe-50";
  merged.kind = VariantKind::kCompressed;
  merged.method = "m-smoe";
  merged.ratio = 0.5;
  merged.seed = std::numeric_limits<uint64_t>::max();
  merged.bytes = 31'000'000'000;
  merged.prompts["chat"].positions = {{1, {0.1, Interval{0, 0.2}}}};
  merged.text["wiki"].rows[0].kl = 0.1;
  merged.groups[3] = {{1, 0}};
  merged.subspace[3].pop_back();
  const QuestionGraph graph{{{"a", 2, "Why?"}, {"b", 3, "How?"}}, {{"a", 0}, {"b", 1, {0}}}};
  return {.model = "pocket-moe",
          .timings = {{"plans", 2}},
          .sources = {{SourceKind::kPrompts, "chat", "", {"Hello"}},
                      {SourceKind::kText, "wiki"},
                      {SourceKind::kChoices, "quiz"}},
          .answer_metrics = {{"loop_rate", "the share that loop", loops}},
          .depth = DepthStudy{graph, "Min-20%", "scores from a file", "original"},
          .experts = 2,
          .saliency = {{3, {0.5, 2}}},
          .subspace_variance = {{3, {1, 0}}},
          .variants = {original, merged}};
}

Json AsJson(const Results& results) {
  const Scratch scratch;
  WriteResults(Analysis(results), scratch.path());
  return ReadJson(scratch.path() / kResultsFile);
}

std::string AllOutputs(const Results& results) {
  const Analysis analysis(results);
  return CsvOf(ResultsTable(analysis)) + CsvOf(DifferencesTable(analysis)) +
         CsvOf(CompletionsTable(results)) + ReportPage(analysis, DrawFigures(analysis)) +
         SummaryTable(analysis);
}

Results Read(const Json& json, const Scratch& scratch = {}) {
  std::ofstream(scratch.path() / kResultsFile) << DumpLine(json);
  return ReadResults(scratch.path());
}

// The example's file with the value at `path` replaced or, without a `value`, removed.
Json Damaged(const std::string& path, const std::optional<Json>& value) {
  static const Json kExample = AsJson(Example());
  return kExample.patch(Json::array(
      {{{"op", value ? "replace" : "remove"}, {"path", path}, {"value", OrNull(value)}}}));
}

// Without the file's name.
std::string ErrorAfter(const std::string& path, const std::optional<Json>& value = {}) {
  const Scratch scratch;
  const std::string error = ErrorOf([&] { Read(Damaged(path, value), scratch); });
  const std::string prefix = (scratch.path() / kResultsFile).string() + ": ";
  return error.starts_with(prefix) ? error.substr(prefix.size()) : "unplaced: " + error;
}

TEST(Results, ReadBackGiveTheSameOutputs) {
  const Results read = Read(AsJson(Example()));
  EXPECT_EQ(AsJson(read), AsJson(Example()));
  EXPECT_EQ(AllOutputs(read), AllOutputs(Example()));
}

TEST(Results, WhatIsNotFiniteIsUndefinedEverywhere) {
  Results results = Example();
  VariantResult& merged = results.variants[1];
  merged.text["wiki"] = {{{.tokens = 9, .nll = kInfinity, .kl = kNan}}, {{{kNan}, {kInfinity}}}};
  merged.prompts["chat"] = {{{.cross_perplexity = kInfinity}}, {{1, {kNan}}}};
  merged.subspace[3][0].x = kNan;
  results.saliency[3][0] = kNan;
  results.subspace_variance[3] = {kNan, kNan};
  EXPECT_EQ(AllOutputs(Read(AsJson(results))), AllOutputs(results));
  EXPECT_THAT(AllOutputs(results), Not(ContainsRegex("[^a-z](nan|inf)[^a-z]")));
}

TEST(Results, AreCheckedBeforeTheyAreAnalysed) {
  Results results = Example();
  results.variants[1].depth[1].min_k = kNan;
  EXPECT_THAT(ErrorOf([&] { return Analysis(results); }), StartsWith("variants[1]: depth: "));
}

TEST(Results, AMissingOrTruncatedFileIsNamed) {
  const Scratch scratch;
  const std::string file = scratch.path() / "results.json";
  const auto read = [&] { ReadResults(scratch.path()); };
  EXPECT_THAT(ErrorOf(read), StartsWith(file + ": no such file"));
  scratch.Write("results.json", R"({"format": 1, "mod)");
  EXPECT_THAT(ErrorOf(read), StartsWith(file + ": not valid JSON"));
  scratch.Write("results.json", "[]");
  EXPECT_THAT(ErrorOf(read), StartsWith(file + ": expected a JSON object"));
}

TEST(Results, DamageIsPlaced) {
  EXPECT_THAT(ErrorAfter("/format", 2), StartsWith("format 2 is not one"));
  EXPECT_EQ(ErrorAfter("/variants", Json::array()), "'variants' is empty");
  EXPECT_EQ(ErrorAfter("/variants/1/text/wiki/rows/0/kl"),
            "variants[1]: text.wiki: rows[0]: 'kl' is missing");
  EXPECT_EQ(ErrorAfter("/variants/1/kind", "pruned"),
            "variants[1]: 'kind' must be one of original, compressed, outside, not \"pruned\"");
  EXPECT_EQ(ErrorAfter("/variants/1/ratio", 50),
            "variants[1]: 'ratio' must be above 0 and below 1, not 50");
  EXPECT_EQ(ErrorAfter("/variants/0/bytes", -1), "variants[0]: 'bytes' must be at least 0, not -1");
  EXPECT_EQ(ErrorAfter("/variants/1/prompts/chat/completions/0/cross_perplexity", 0),
            "variants[1]: prompts.chat: completions[0]: 'cross_perplexity' must be above 0, not 0");
  EXPECT_EQ(ErrorAfter("/variants/1/choices/quiz/0/correct", "no"),
            "variants[1]: choices.quiz: [0]: 'correct' must be true or false, not \"no\"");
  EXPECT_EQ(ErrorAfter("/variants/1/depth/0/score", 6),
            "variants[1]: depth[0]: 'score' must be at most 5, not 6");
  EXPECT_EQ(ErrorAfter("/sources/0/name", "a\nb"),
            "sources[0]: \"a\\nb\" is empty or has a control character");
}

TEST(Results, PartsMustFitTogether) {
  EXPECT_THAT(ErrorAfter("/variants/0"), StartsWith("variants[0]: the first"));
  EXPECT_EQ(ErrorAfter("/variants/1/name", "original"),
            "variants[1]: an earlier variant has the name \"original\" too");
  EXPECT_THAT(ErrorAfter("/variants/1/contender", "original"), HasSubstr("in their seed alone"));
  EXPECT_EQ(ErrorAfter("/variants/1/text/wiki"), "variants[1]: text: 'wiki' is missing");
  EXPECT_EQ(ErrorAfter("/sources/1"), "variants[0]: text: \"wiki\" is no such source");
  EXPECT_EQ(ErrorAfter("/variants/1/prompts/chat/completions/0"),
            "variants[1]: prompts.chat: it has 0 samples, and needs 1");
  EXPECT_EQ(ErrorAfter("/variants/1/depth/0"),
            "variants[1]: it has 1 answers under 'depth', and needs 2");
  EXPECT_EQ(ErrorAfter("/variants/1/groups/3/0/0", 2),
            "variants[1]: groups.3: there is no expert 2 among 2");
  EXPECT_EQ(ErrorAfter("/variants/1/subspace/3/0/expert", 1),
            "variants[1]: subspace.3: there is no expert 1 among 1");
  EXPECT_EQ(ErrorAfter("/saliency/3/0"), "saliency.3: it has 1 values, and needs 2");
  EXPECT_THAT(ErrorAfter("/depth/split_by", "nobody"), StartsWith("depth: 'split_by' must name"));
}

// Any exception but an InputError fails the test, as does a crash.
TEST(Results, AnyOneDamagedValueIsRefusedOrDrawn) {
  std::map<std::string, std::vector<std::optional<Json>>> damage;
  const Json leaves = AsJson(Example()).flatten();
  for (const auto& leaf : leaves.items()) {
    std::string path = leaf.key();
    if (testing::Value(path, ContainsRegex("/(metrics|contenders|verdict|variants/0)/"))) continue;
    if (leaf.value().is_number()) {
      damage[path] = {Json(), Json(-1), Json(2'000'000'000), Json(1.7e308)};
    }
    for (; !path.empty(); path.resize(path.rfind('/'))) damage.insert({path, {std::nullopt}});
  }
  const Scratch scratch;
  int drawn = 0;
  for (const auto& [path, values] : damage) {
    for (const std::optional<Json>& value : values) {
      SCOPED_TRACE(path + " = " + DumpLine(OrNull(value)));
      Results results;
      const Json json = Damaged(path, value);
      if (ErrorOf([&] { results = Read(json, scratch); }) != "no error") continue;
      EXPECT_THAT(AllOutputs(results), HasSubstr("</html>"));
      ++drawn;
    }
  }
  EXPECT_GT(drawn, 50);
}

TEST(Metrics, NoRareEventOrSmallFigureIsRoundedAway) {
  EXPECT_EQ(Metric::kEmptyRate.Format(0.001), "<1%");
  EXPECT_EQ(Metric::kStopRate.Format(0.999), ">99%");
  EXPECT_EQ(Metric::kKl.Format(3e-5), "3.0e-5");
  EXPECT_EQ(Metric::kKl.Format(0.001234), "0.00123");
  EXPECT_EQ(Metric::kCrossPerplexity.Format(9.996), "10.0");
  EXPECT_EQ(Metric::kCrossPerplexity.Format(1.2e8), "1.2e8");
  EXPECT_EQ(Metric::kPerplexity.FormatDifference(-0.002), "-0.00200");
  EXPECT_EQ(Metric::kEmptyRate.FormatDifference(0.125), "+12.5 pts");
  EXPECT_EQ(Metric::kAccuracy.FormatDifference(1.0 / 14000), "+0.007 pts");
}

TEST(CsvRow, KeepsNumbersExactAndTextInert) {
  EXPECT_EQ(CsvRow({"=1", -0.1 - 0.2, nullptr, kNan, kInfinity, true, 60'000'000'000}),
            "\"'=1\",-0.30000000000000004,,,,true,60000000000\n");
}

TEST(WriteReport, SaysWhereItCannotWrite) {
  const Scratch scratch;
  const Path obstacle = scratch.Write("figures", "a file");
  const Results results = Example();
  EXPECT_THAT(ErrorOf([&] { WriteReport(Analysis(results), scratch.path()); }),
              StartsWith(obstacle.string()));
}

TEST(RemoveResults, LeavesNoFileOfTheReport) {
  const Scratch scratch;
  const Results results = Example();
  WriteResults(Analysis(results), scratch.path());
  WriteReport(Analysis(results), scratch.path());
  RemoveResults(scratch.path());
  std::vector<Path> left;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch.path())) {
    if (entry.is_regular_file()) left.push_back(entry.path());
  }
  EXPECT_THAT(left, IsEmpty());
}

}  // namespace
}  // namespace winnow
