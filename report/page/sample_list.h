// A list of samples, each of which unfolds to the variants' answers side by side.
#pragma once

#include <functional>
#include <string>

#include "report/results/results.h"

namespace winnow {

// Returns markup for a label such as "empty", after a space.
std::string Flag(const std::string& text);

// Returns markup for one answer. `flags_html` follows the variant's name, and `facts` stands below.
std::string AnswerCard(const VariantResult& variant, const Results& results,
                       const std::string& flags_html, const std::string& facts,
                       const std::string& text);

// One sample of the list, with the cards of its answers.
struct ListedSample {
  std::string label;  // "#12"
  std::string prompt;
  std::string notes_html;  // on its line, after the start of the prompt
  std::string cards_html;
};

// Returns markup for as many of `count` samples as fit in `bytes`, in the order of their ranks, and
// then says that the others are in `csv_file`.
std::string SampleList(size_t count, const std::function<ListedSample(size_t rank)>& sample_at,
                       size_t bytes, const std::string& csv_file);

}  // namespace winnow
