// The number that an answer ends on has the reference's value.

#include <absl/strings/str_replace.h>

#include "strategy/checker.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// Returns the numbers in `text`. A hyphen after a letter or a digit, as in 3-4, is no sign.
std::vector<std::string_view> NumbersIn(std::string_view text) {
  static const Pattern kNumber = Pattern::Python(
      R"((?:(?<![\w)])[-−]\$?)?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?)"
      R"(|(?<![\w.])\.[0-9]+))");
  return kNumber.FindAll(text);
}

// Returns the first number after the last mark of a final answer, or else the last number of all.
std::string FinalNumberOf(std::string_view whole) {
  const std::string text = absl::StrReplaceAll(std::string(whole), {{"{,}", ","}, {",\\!", ","}});
  static const Pattern kMarked =
      Pattern::Python(R"(\\boxed\{([^\n]*)|#### *([-−$0-9.,]+) *(?=\n|$))");
  const std::vector<std::string_view> marked = kMarked.FindAll(text);
  if (const auto numbers = NumbersIn(marked.empty() ? "" : marked.back()); !numbers.empty())
    return std::string(numbers.front());
  const std::vector<std::string_view> numbers = NumbersIn(text);
  return numbers.empty() ? "" : std::string(numbers.back());
}

// Spells a number in one way only, so that numbers of any length compare exactly.
std::string Canonical(const std::string& number) {
  std::string digits = absl::StrReplaceAll(number, {{",", ""}, {"$", ""}, {"-", ""}, {"−", ""}});
  if (digits.find('.') == digits.npos) digits += '.';
  digits.erase(digits.find_last_not_of('0') + 1);
  digits.erase(0, digits.find_first_not_of('0'));
  const bool negative = number.starts_with('-') || number.starts_with("−");
  return negative && digits != "." ? "-" + digits : digits;
}

class FinalNumber : public Checker {
  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const std::string wanted = FinalNumberOf(reference);
    if (wanted.empty()) throw InputError("the reference has no number");
    static const Pattern kInexact = Pattern::Python(R"(\A\s*-?[0-9.]+(?:/|[eE][-+]?)[0-9]+\s*$)");
    if (kInexact.MatchesAt(reference, 0))
      throw InputError("the reference ", reference, " must be written as a plain decimal");
    const std::string given = FinalNumberOf(answer.text);
    return {!given.empty() && Canonical(given) == Canonical(wanted) ? 1.0 : 0.0, given};
  }
};

const bool kFinalNumber = CheckerRegistry().Add<FinalNumber>(
    {"final-number", "the answer's boxed or last number has the value of the reference's"});

}  // namespace
}  // namespace winnow
