#include "text/field_template.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "io/error.h"

namespace winnow {

std::string FillTemplate(std::string_view text,
                         const std::function<std::string(const std::string&)>& value_of) {
  const auto in_name = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  if (text.find("{%") != text.npos) throw InputError("only {{field}} is filled in, not {% ... %}");
  std::string filled;
  for (size_t open = text.find("{{"); open != text.npos; open = text.find("{{")) {
    const size_t close = text.find("}}", open);
    if (close == text.npos) throw InputError("a {{ is never closed");
    std::string name(text.substr(open + 2, close - open - 2));
    absl::StripAsciiWhitespace(&name);
    if (name.empty() || !std::all_of(name.begin(), name.end(), in_name)) {
      throw InputError("'", name, "' is not the plain name of a field");
    }
    filled.append(text.substr(0, open)).append(value_of(name));
    text.remove_prefix(close + 2);
  }
  return filled.append(text);
}

void CheckFieldTemplate(const std::string& text) {
  FillTemplate(text, [](const std::string& name) { return name; });
}

}  // namespace winnow
