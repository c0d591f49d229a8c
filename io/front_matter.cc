#include "io/front_matter.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace winnow {

std::optional<std::string> ReadFrontMatter(const Path& readme) {
  constexpr int kMostMebibytes = 64;
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(ReadAtMost(readme, kMostMebibytes), "\xEF\xBB\xBF"),
                          {{"\r\n", "\n"}, {"\r", "\n"}});
  std::string yaml;
  bool is_open = false;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const absl::string_view bare = absl::StripTrailingAsciiWhitespace(line);
    if (bare == "---") {
      if (is_open) return yaml;
      is_open = true;
    } else if (is_open) {
      yaml.append(line.data(), line.size());
    } else if (!bare.empty()) {
      break;
    }
    yaml += '\n';
  }
  return std::nullopt;
}

}  // namespace winnow
