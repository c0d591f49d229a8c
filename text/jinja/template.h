#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/time/civil_time.h>

#include "io/json.h"

namespace winnow::jinja {

struct Block;

// A template in the subset of Jinja that chat templates use, set up as transformers sets Jinja up.
// Each InputError that the template causes begins "PLACE:LINE: ". limits.h has the bounds.
class Template {
 public:
  // Of two variables with one name, the later counts.
  using Variables = std::vector<std::pair<std::string, const Json*>>;

  // Unsupported syntax is refused here; an unsupported filter, test or method when it is reached.
  Template(std::string_view source, std::string place);

  // Thread-safe. `today` is what `strftime_now` sees.
  std::string Render(const Variables& variables, absl::CivilDay today) const;

 private:
  std::string place_;
  std::shared_ptr<const Block> root_;
};

}  // namespace winnow::jinja
