#include "report/results.h"

#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "io/json.h"
#include "report/report.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace winnow {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

Results Example() {
  const CompletionResult completion{.tokens = 7, .stopped = true, .cross_perplexity = 1.0 / 0.3};
  return {.model = "pocket-moe",
          .kernel_fallbacks = {"top-k"},
          .variants = {{.name = "original",
                        .kind = VariantKind::kOriginal,
                        .bytes = 60'000'000'000,
                        .stock_bytes = 60'000'000'000,
                        .completions = {completion}},
                       {.name = "m-smoe-50",
                        .method = "m-smoe",
                        .ratio = 0.5,
                        .bytes = 31'000'000'000,
                        .stock_bytes = 60'000'000'000,
                        .text = TextResult{.tokens = 9, .nll = 2, .kl = 0.1, .jsd = 0.2, .top1 = 1},
                        .completions = {completion}}}};
}

std::string AllOutputs(const Results& results) {
  const Scratch scratch;
  WriteResults(results, scratch.path());
  WriteReport(results, scratch.path());
  return ReadFile(scratch.path() / "results.json") + ReadFile(scratch.path() / "results.csv") +
         ReadFile(scratch.path() / "report.html") + SummaryTable(results);
}

Results RoundTrip(const Results& results) {
  const Scratch scratch;
  WriteResults(results, scratch.path());
  return ReadResults(scratch.path());
}

// The error after one JSON Patch operation on the example's file, without the file's name.
std::string ErrorAfter(const std::string& operation, const std::string& path, const Json& value) {
  const Scratch scratch;
  WriteResults(Example(), scratch.path());
  const Path file = scratch.path() / "results.json";
  const Json patch = Json::array({{{"op", operation}, {"path", path}, {"value", value}}});
  WriteFileAtomically(file, DumpLine(ReadJson(file).patch(patch)));
  const std::string error = ErrorOf([&] { ReadResults(scratch.path()); });
  const std::string prefix = file.string() + ": ";
  return error.starts_with(prefix) ? error.substr(prefix.size()) : "unplaced: " + error;
}

TEST(Results, ReadBackGiveTheSameOutputs) {
  EXPECT_EQ(AllOutputs(RoundTrip(Example())), AllOutputs(Example()));
}

TEST(Results, WhatIsNotFiniteIsUndefinedEverywhere) {
  Results results = Example();
  results.variants[1].text->kl = std::numeric_limits<double>::quiet_NaN();
  results.variants[1].text->nll = std::numeric_limits<double>::infinity();
  results.variants[1].completions[0].cross_perplexity = std::numeric_limits<double>::infinity();
  const Results read = RoundTrip(results);
  EXPECT_TRUE(std::isnan(read.variants[1].text->kl));
  EXPECT_FALSE(read.variants[1].completions[0].cross_perplexity);
  EXPECT_EQ(AllOutputs(read), AllOutputs(results));
  EXPECT_THAT(AllOutputs(results), AllOf(Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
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
  EXPECT_THAT(ErrorAfter("replace", "/format", 2), StartsWith("format 2 is not one"));
  EXPECT_EQ(ErrorAfter("replace", "/variants", Json::array()), "'variants' is empty");
  EXPECT_EQ(ErrorAfter("remove", "/variants/1/kl", {}), "variants[1]: 'kl' is missing");
  EXPECT_EQ(ErrorAfter("replace", "/variants/1/kind", "pruned"),
            "variants[1]: 'kind' must be one of original, compressed, outside, not \"pruned\"");
  EXPECT_EQ(ErrorAfter("replace", "/variants/1/ratio", 50),
            "variants[1]: 'ratio' must be above 0 and below 1, not 50");
  EXPECT_EQ(ErrorAfter("replace", "/variants/0/bytes", -1),
            "variants[0]: 'bytes' must not be negative, and is -1");
  EXPECT_EQ(ErrorAfter("replace", "/variants/1/completions/0/cross_perplexity", 0),
            "variants[1]: completions[0]: 'cross_perplexity' must be above 0, not 0");
  EXPECT_EQ(ErrorAfter("replace", "/variants/1/completions/0/loops", "no"),
            "variants[1]: completions[0]: 'loops' must be true or false, not \"no\"");
}

TEST(Results, VariantsMustFitTogether) {
  EXPECT_THAT(ErrorAfter("remove", "/variants/0", {}), StartsWith("variants[0]: the first"));
  EXPECT_EQ(ErrorAfter("replace", "/variants/1/name", "original"),
            "variants[1]: an earlier variant has the name \"original\" too");
  EXPECT_EQ(ErrorAfter("remove", "/variants/1/completions/0", {}),
            "variants[1]: it has 0 completions, and the original has 1");
}

TEST(SummaryTable, NeverRoundsARareEventAway) {
  Results results = Example();
  results.variants[0].completions.resize(1000, {.stopped = true});
  results.variants[0].completions[0] = {.loops = true};
  results.variants[1].text->kl = 3e-5;
  EXPECT_THAT(SummaryTable(results),
              AllOf(HasSubstr(">99%     0%   <1%\n"), HasSubstr("31.0 GB*  3.0e-5")));
}

TEST(WriteReport, SaysWhereItCannotWrite) {
  const Scratch scratch;
  scratch.Write("figures", "a file");
  EXPECT_THAT(ErrorOf([&] { WriteReport(Example(), scratch.path()); }),
              HasSubstr("cross-perplexity.svg"));
}

}  // namespace
}  // namespace winnow
