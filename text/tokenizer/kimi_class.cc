#include "text/tokenizer/kimi_class.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "text/tokenizer/files.h"
#include "text/tokenizer/kimi_words.h"

namespace winnow {
namespace {

constexpr std::array kKnownClasses = {"tokenization_kimi.TikTokenTokenizer",
                                      "tokenization_moonshot.TikTokenTokenizer"};
constexpr int64_t kSourceMebibytes = 16;
constexpr char kHowToConvert[] =
    "To use text, make a tokenizer.json with convert_tiktoken_to_fast of "
    "transformers.integrations.tiktoken; token ids work without one";

// Returns the class that AutoTokenizer would import, as "MODULE.CLASS", or "" if there is none.
std::string RemoteClass(const Json& config) {
  // Older configs give the list of the slow and the fast class directly.
  const Json& map = Member(config, "auto_map");
  const Json& classes = map.is_object() ? Member(map, "AutoTokenizer") : map;
  const Json& slow = classes.is_array() && !classes.empty() ? classes[0] : classes;
  if (!slow.is_string()) return "";
  // "ORG/NAME--" in front means that the module is in that repository.
  const auto name = slow.get<std::string>();
  const size_t dashes = name.rfind("--");
  return dashes == std::string::npos ? name : name.substr(dashes + 2);
}

// Drops what a formatter of Python may change in a list of raw strings.
std::string WithoutLayout(std::string code) {
  std::erase_if(code, [](char letter) { return absl::StrContains(" \t\r\n\"',", letter); });
  return code;
}

bool ListsKimiPattern(const std::string& code) {
  const std::string list = Concat("[r", absl::StrJoin(kKimiAlternatives, "r"), "]");
  return absl::StrContains(WithoutLayout(code), WithoutLayout(list));
}

}  // namespace

void RequireKimiClass(const Path& model_folder, const Json& config) {
  const std::string name = RemoteClass(config);
  if (std::ranges::find(kKnownClasses, name) == kKnownClasses.end()) {
    throw InputError(model_folder / kRankFile,
                     ": how its text is split depends on the tokenizer's class, and 'auto_map' in "
                     "tokenizer_config.json names ",
                     name.empty() ? "none" : Excerpt(name),
                     " (supported: ", absl::StrJoin(kKnownClasses, ", "), "). ", kHowToConvert);
  }
  const Path source = (model_folder / name).replace_extension(".py");
  if (IsPresent(source) && !ListsKimiPattern(ReadAtMost(source, kSourceMebibytes))) {
    throw InputError(source,
                     ": its 'pat_str' is not written as Kimi's is, so it may split text "
                     "differently. ",
                     kHowToConvert);
  }
}

}  // namespace winnow
