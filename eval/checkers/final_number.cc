// The number that an answer ends on has the reference's value.

#include <absl/strings/str_replace.h>

#include "strategy/checker.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// Returns the numbers in `text`. A fraction, a root or a power is one of them as a whole, and so
// equals no decimal. A hyphen after a letter or a digit, as in 3-4, is no sign, and the exponent of
// a unit, as in m^2, is no number.
std::vector<std::string_view> NumbersIn(std::string_view text) {
  static const Pattern kNumber = Pattern::Python(
      R"(\\[dt]?frac\{[^{}]*\}\{[^{}]*\}|\\sqrt\{[^{}]*\}|[0-9.]*[0-9](?:/|\^\{?|[eE][-+]?)[0-9]+)"
      R"(|(?<!\^)(?<!\^\{)(?:(?<![\w)])[-−]\$?)?)"
      R"((?:(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+))");
  return kNumber.FindAll(text);
}

// Returns the numbers in the last box or "#### N" line that there is, or else all of them.
std::vector<std::string> FinalNumbers(std::string_view whole) {
  const std::string text = absl::StrReplaceAll(std::string(whole), {{"{,}", ","}, {",\\!", ","}});
  static const Pattern kMarked =
      Pattern::Python(R"(\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}|#### *([-−$0-9.,]+) *(?=\n|$))");
  const std::vector<std::string_view> marked = kMarked.FindAll(text);
  const std::vector<std::string_view> numbers = NumbersIn(marked.empty() ? text : marked.back());
  return {numbers.begin(), numbers.end()};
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
    const std::vector<std::string> wanted = FinalNumbers(reference);
    if (wanted.size() != 1 || wanted[0].find_first_of("\\/^eE") != std::string::npos) {
      throw InputError(
          "the reference must be one decimal number, alone, in \\boxed{} or after '#### '");
    }
    const std::vector<std::string> given = FinalNumbers(answer.text);
    if (given.empty()) return {};
    return {Canonical(given.back()) == Canonical(wanted[0]) ? 1.0 : 0.0, given.back()};
  }
};

const bool kFinalNumber = CheckerRegistry().Add<FinalNumber>(
    {"final-number", "the answer's boxed or last number has the value of the reference's"});

}  // namespace
}  // namespace winnow
