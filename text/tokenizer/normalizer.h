#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace winnow {

// The stage that rewrites text before it is split: normal forms and lower case.
class Normalizer {
 public:
  // `stage` is the "normalizer" of tokenizer.json, and may be null.
  explicit Normalizer(const Json& stage);

  // `text` must be valid UTF-8.
  std::string Apply(std::string_view text) const;

 private:
  std::vector<std::string (*)(std::string_view)> steps_;
};

}  // namespace winnow
