#include "experiments/card/public_text.h"

#include <climits>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "experiments/config/config_values.h"
#include "hub/repository.h"
#include "report/plot/escape.h"
#include "text/data_files.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// Returns the last `count` parts of a path, or all if it has fewer.
std::string LastParts(const Path& path, int count) {
  Path rest = (absolute(path) / "").lexically_normal().parent_path();
  Path kept = rest.filename();
  while (--count > 0 && (rest = rest.parent_path()).has_relative_path())
    kept = rest.filename() / kept;
  return kept;
}

// Returns the fewest last parts of `path` that no other of `all` ends in, and that start with a
// name.
std::string ShortestName(const Path& path, const std::vector<std::string>& all) {
  const std::string whole = LastParts(path, INT_MAX);
  for (int count = 1;; ++count) {
    std::string name = LastParts(path, count);
    const auto clashes = [&](const std::string& other) {
      return LastParts(other, count) == name && LastParts(other, INT_MAX) != whole;
    };
    if (name == whole || (!IsGlob(*Path(name).begin()) && std::ranges::none_of(all, clashes)))
      return name;
  }
}

// The run may have been made by a winnow that is installed elsewhere.
bool IsBundled(const Path& path) {
  const Path own = BundledData() / path.filename();
  return LastParts(path, 4) == LastParts(own, 4) && exists(own);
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
  return name.empty() ? LastParts(model, 1) : name;
}

std::vector<std::string> PublicDataNames(const std::vector<std::string>& data) {
  std::vector<std::string> names;
  for (const std::string& one : data) {
    const bool is_hub_name = !exists(Path(one)) && !IsGlob(one) && MayBeHubData(one);
    names.push_back(IsSelf(one) || is_hub_name ? one : ShortestName(one, data));
  }
  return names;
}

std::string PublicMethod(const std::string& method) {
  static const Pattern kPath = Pattern::Python(R"((?<==)/[^",]+)");
  return kPath.Replace(method, [](const std::string& path) { return LastParts(path, 1); });
}

std::string PublicConfig(const std::string& config) {
  // The value of a key that takes a path, or an item of the list of plugins, with its quotes.
  static const Pattern kPath = Pattern::Python(
      R"((?:\b(?:model|path|prompts|plan|generations|examples|scores|judge|questions|nodes|node_to_q))"
      R"x("?: ?|\nplugins: \[|(?<=\.so"),)"/(?:[^"\\]|\\.)*")x");
  const auto path_in = [](std::string_view match) -> std::string {
    return ParseJson(match.substr(match.find("\"/")));
  };
  std::vector<std::string> all;
  for (const std::string_view match : kPath.FindAll(config)) all.push_back(path_in(match));
  const std::string cut = kPath.Replace(config, [&](const std::string& match) {
    const Path path = path_in(match);
    std::string name = HubNameOf(path);
    if (IsBundled(path)) name = Concat(kBundled, path.stem());
    return match.substr(0, match.find("\"/")) +
           DumpLine(name.empty() ? ShortestName(path, all) : name);
  });
  static const Pattern kMethods = Pattern::Python("\n  methods: .*");
  return kMethods.Replace(cut, PublicMethod);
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
