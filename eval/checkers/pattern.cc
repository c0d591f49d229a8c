// A regular expression picks the answer out of the text, or is itself the reference.

#include "text/pattern.h"

#include <optional>

#include <absl/strings/ascii.h>

#include "strategy/checker.h"

namespace winnow {
namespace {

std::string Stripped(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace(std::string(text)));
}

class ByPattern : public Checker {
 public:
  explicit ByPattern(const Options& options) : last_(options.Text("match") == "last") {
    if (!options.Text("regex").empty()) regex_ = Pattern::Python(options.Text("regex"));
  }

  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const Pattern pattern = regex_ ? *regex_ : Pattern::Python(std::string(reference));
    const std::vector<std::string_view> matches = pattern.FindAll(answer.text);
    if (matches.empty()) return {};
    const std::string found = Stripped(last_ ? matches.back() : matches.front());
    return {!regex_ || found == Stripped(reference) ? 1.0 : 0.0, found};
  }

 private:
  bool last_;
  std::optional<Pattern> regex_;
};

const bool kPattern = CheckerRegistry().Add<ByPattern>(
    {"pattern",
     "what 'regex' captures is the reference; without it, the reference is a pattern to find",
     "",
     {{"regex", "", "in Python's syntax; its group, or else its whole match, is the answer"},
      {"match", "last", "which of several matches counts", {"last", "first"}}}});

}  // namespace
}  // namespace winnow
