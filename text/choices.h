// Sources of multiple-choice items.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/data_spec.h"

namespace winnow {

// Values of a source's `benchmark`, beside the names in text/benchmarks.h.
inline constexpr const char* kAnyBenchmark = "auto";
inline constexpr const char* kNoBenchmark = "none";

// One multiple-choice question, ready to be scored.
struct ChoiceItem {
  std::string context;
  std::string question;              // the part of `context` that is the row's own question
  std::vector<std::string> choices;  // two or more
  std::vector<int> right;            // indices of choices, at least one
  int64_t line = 0;                  // or the number of a row that is not a line
  std::string place;

  std::string benchmark;  // the benchmark whose prompt format is used, if any
  // If set, `context` is unused: each choice serves as a context, and this text is scored after it.
  std::optional<std::string> continuation;
  // If set, the item's score is the right choices' share of the probability, instead of 0 or 1.
  bool by_probability = false;
};

// Reads multiple-choice items from rows that have a question, its choices and the answer, under the
// column names that common data sets use. The context is the question, or else `field_template`
// with each {{field}} filled in from the row. Data without rows is an InputError.
//
// The rows of a known benchmark are asked in that benchmark's format. With kAnyBenchmark, the first
// row decides which benchmark, if any, the data is. A row that serves two benchmarks, as
// TruthfulQA's do, gives an item for each.
std::vector<ChoiceItem> ReadChoiceItems(const DataSpec& spec, const std::string& field_template,
                                        const Selection& selection = {},
                                        const std::string& benchmark = kAnyBenchmark);

}  // namespace winnow
