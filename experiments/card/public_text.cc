#include "experiments/card/public_text.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "experiments/config/config_values.h"
#include "hub/repository.h"
#include "report/plot/escape.h"
#include "text/data_files.h"
#include "text/pattern.h"

namespace winnow {
namespace {

std::string LastPart(const Path& path) {
  return (absolute(path) / "").lexically_normal().parent_path().filename();
}

// Replaces each match of `pattern` in `text` by what `replacement` makes of it.
std::string Replaced(const std::string& text, const Pattern& pattern,
                     const std::function<std::string(const std::string&)>& replacement) {
  std::string result;
  size_t done = 0;
  pattern.ForEachMatch(text, [&](size_t begin, size_t end) {
    result += text.substr(done, begin - done) + replacement(text.substr(begin, end - begin));
    done = end;
  });
  return result + text.substr(done);
}

}  // namespace

std::string HubNameOf(const std::string& model) {
  if (!exists(Path(model))) return ParseHubName(model) ? model : "";
  static const Pattern kCached = Pattern::Python(R"(/models--([^/]+)/snapshots/[^/]+/*$)");
  const std::string path = absolute(Path(model)).lexically_normal();
  const std::vector<std::string_view> found = kCached.FindAll(path);
  return found.empty() ? "" : absl::StrReplaceAll(std::string(found[0]), {{"--", "/"}});
}

std::string PublicModelName(const std::string& model) {
  const std::string name = HubNameOf(model);
  return name.empty() ? LastPart(model) : name;
}

std::string PublicDataName(const std::string& data) {
  const bool is_hub_name = !exists(Path(data)) && !IsGlob(data) && MayBeHubData(data);
  return IsSelf(data) || is_hub_name ? data : LastPart(data);
}

std::string WithoutFolders(const std::string& text) {
  // A whole string in quotes, or the value of an option.
  static const Pattern kPath =
      Pattern::Python(R"((?<=")/(?:[^"\\/]|\\.)+/(?:[^"\\]|\\.)+(?=")|(?<==)/[^",/]+/[^",]+)");
  return Replaced(text, kPath, [](const Path& path) {
    std::error_code ignored;
    if (equivalent(path.parent_path(), BundledData(), ignored))
      return Concat(kBundled, path.stem());
    return exists(path, ignored) ? PublicModelName(path) : LastPart(path);
  });
}

std::string ShellCommand(const std::vector<std::string>& words) {
  static const Pattern kPlain = Pattern::Python(R"([A-Za-z0-9_@%+=:,./-]+$)");
  return absl::StrJoin(words, " ", [](std::string* line, const std::string& given) {
    const std::string word = PrintableText(given);
    *line += kPlain.MatchesAt(word, 0) ? word
                                       : "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
  });
}

std::string CodeBlock(const std::string& language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != text.npos) fence += '`';
  return Concat(fence, language, "\n", text, text.ends_with('\n') ? "" : "\n", fence, "\n");
}

}  // namespace winnow
