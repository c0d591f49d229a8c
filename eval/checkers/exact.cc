// The answer is the reference.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "strategy/checker.h"

namespace winnow {
namespace {

class Exact : public Checker {
 public:
  explicit Exact(const Options& options) : ignore_case_(options.IsOn("ignore_case")) {}

  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const std::string given(absl::StripAsciiWhitespace(answer.text));
    const std::string wanted(absl::StripAsciiWhitespace(std::string(reference)));
    const bool right = ignore_case_ ? absl::EqualsIgnoreCase(given, wanted) : given == wanted;
    return {right ? 1.0 : 0.0};
  }

 private:
  bool ignore_case_;
};

const bool kExact =
    CheckerRegistry().Add<Exact>({"exact",
                                  "the answer is the reference, apart from white space at its ends",
                                  "",
                                  {OptionSpec::Switch("ignore_case", "take A to Z for a to z")}});

}  // namespace
}  // namespace winnow
