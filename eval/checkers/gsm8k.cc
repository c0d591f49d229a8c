// GSM8K's two marks, as lm-evaluation-harness gives them. They compare text, so 18.00 is not 18.

#include <absl/strings/str_replace.h>

#include "strategy/checker.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// Drops commas, dollar signs, all up to the last "#### ", and a full stop at the end.
std::string Cleaned(std::string_view given) {
  constexpr std::string_view kMark = "#### ";
  std::string text = absl::StrReplaceAll(std::string(given), {{",", ""}, {"$", ""}});
  if (const size_t mark = text.rfind(kMark); mark != text.npos) text.erase(0, mark + kMark.size());
  if (text.ends_with('.')) text.pop_back();
  return text;
}

class Gsm8k : public Checker {
 public:
  explicit Gsm8k(const Options& options)
      : strict_(options.Text("match") == "strict"),
        number_(Pattern::Python(strict_ ? "#### (-?[0-9.,]+)" : "-?[$0-9.,]{2,}|-?[0-9]+")) {}

  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const std::vector<std::string_view> numbers = number_.FindAll(answer.text);
    if (numbers.empty()) return {};
    const std::string_view given = strict_ ? numbers.front() : numbers.back();
    return {Cleaned(given) == Cleaned(reference) ? 1.0 : 0.0, std::string(given)};
  }

 private:
  bool strict_;
  Pattern number_;
};

const bool kGsm8k = CheckerRegistry().Add<Gsm8k>({"gsm8k",
                                                  "lm-evaluation-harness's mark for GSM8K",
                                                  "",
                                                  {{"match",
                                                    "flexible",
                                                    "the last number, or the first after '#### '",
                                                    {"flexible", "strict"}}}});

}  // namespace
}  // namespace winnow
