#include "hub/repository.h"

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/ascii.h>

#include "io/error.h"
#include "io/python_json.h"

namespace winnow {
namespace {

constexpr std::array kEssential = {"config.json",         "generation_config.json",
                                   "tokenizer.json",      "tokenizer_config.json",
                                   "chat_template.jinja", "special_tokens_map.json",
                                   "hf_quant_config.json"};
constexpr std::array kSideEndings = {".json", ".jinja", ".txt",      ".md",
                                     ".py",   ".model", ".tiktoken", ".yaml"};
constexpr std::array kSideBeginnings = {"license", "licence",    "notice",         "copying",
                                        "readme",  "use_policy", "tokenizer.model"};
// Anything larger is data that happens to have one of those endings.
constexpr int64_t kLargestSideFile = 64'000'000;

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

// The hub's rule for each half of ORG/NAME.
bool IsNamePart(std::string_view part) {
  const auto is_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  const auto is_allowed = [&](char c) { return is_word(c) || c == '-' || c == '.'; };
  return !part.empty() && part.size() <= 96 && is_word(part.front()) && is_word(part.back()) &&
         std::all_of(part.begin(), part.end(), is_allowed) && part.find("--") == part.npos &&
         part.find("..") == part.npos;
}

void CheckStaysInside(const std::string& path) {
  if (!StaysInside(path)) {
    throw InputError("the file name ", Excerpt(path),
                     " could lead outside the repository's folder");
  }
}

}  // namespace

std::optional<HubName> ParseHubName(const std::string& text) {
  const size_t at = text.find('@');
  const std::string repository = text.substr(0, at);
  const std::string revision = at == text.npos ? "main" : text.substr(at + 1);
  const size_t slash = repository.find('/');
  if (slash == text.npos || !IsNamePart(repository.substr(0, slash)) ||
      !IsNamePart(repository.substr(slash + 1)) || !StaysInside(revision)) {
    return std::nullopt;
  }
  return HubName{repository, revision};
}

bool IsGitHash(std::string_view text) { return IsHex(text, 40); }
bool IsSha256(std::string_view text) { return IsHex(text, 64); }

bool StaysInside(const std::string& path) {
  const std::string fenced = "/" + path + "/";
  return fenced.find("//") == fenced.npos && fenced.find("/./") == fenced.npos &&
         fenced.find("/../") == fenced.npos && fenced.find('\0') == fenced.npos;
}

void CheckHubFile(const HubFile& file) {
  CheckStaysInside(file.path);
  if (file.size < 0) throw InputError(file.path, ": its size is ", file.size);
  if (file.sha256.empty() ? !IsGitHash(file.git_hash) : !IsSha256(file.sha256)) {
    throw InputError(file.path, ": ", Excerpt(file.blob()), " is not a hash");
  }
}

std::string WeightsEntry(const HubListing& listing) {
  for (const char* name : kWeightsEntries) {
    if (listing.contains(name)) return name;
  }
  return "";
}

bool IsIndex(std::string_view path) { return path.ends_with(".index.json"); }

std::vector<std::string> ReadShardNames(const Path& index) {
  const auto document = ReadPythonJson<SortedJson>(index);
  return AtPlace(index, [&] {
    const auto map = document.find("weight_map");
    if (map == document.end() || !map->is_object() || map->empty()) {
      throw InputError("'weight_map' must be an object that gives each tensor's file");
    }
    std::set<std::string> shards;
    for (auto entry = map->begin(); entry != map->end(); ++entry) {
      if (!entry->is_string()) throw InputError("the file of '", entry.key(), "' is not a string");
      shards.insert(entry->get<std::string>());
    }
    for (const std::string& shard : shards) {
      CheckStaysInside(shard);
      if (!shard.ends_with(".safetensors")) {
        throw InputError("the shard ", Excerpt(shard), " is not a safetensors file");
      }
    }
    return std::vector<std::string>(shards.begin(), shards.end());
  });
}

bool IsSideFile(const HubFile& file) {
  if (IsEssential(file.path)) return true;
  const std::string name = absl::AsciiStrToLower(file.path);
  if (file.size > kLargestSideFile || name.starts_with('.') || IsIndex(name)) return false;
  if (name.starts_with("additional_chat_templates/")) return name.ends_with(".jinja");
  if (name.find('/') != name.npos) return false;
  return std::any_of(kSideEndings.begin(), kSideEndings.end(),
                     [&](const char* ending) { return name.ends_with(ending); }) ||
         std::any_of(kSideBeginnings.begin(), kSideBeginnings.end(),
                     [&](const char* beginning) { return name.starts_with(beginning); });
}

bool IsEssential(std::string_view path) {
  return std::find(kEssential.begin(), kEssential.end(), path) != kEssential.end();
}

}  // namespace winnow
