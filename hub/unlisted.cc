#include "hub/unlisted.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "hub/download.h"
#include "io/json.h"
#include "io/progress.h"

namespace winnow {
namespace {

using Paths = std::vector<std::string>;

constexpr const char* kConfig = "config.json";
constexpr std::array kUsualSideFiles = {
    "generation_config.json", "adapter_config.json", "hf_quant_config.json", "winnow-plan.json",
    // The tokenizer.
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
    "tokenizer.model", "tiktoken.model", "vocab.json", "merges.txt",
    // Its templates.
    "chat_template.jinja", "chat_template.json", "additional_chat_templates/default.jinja",
    "additional_chat_templates/tool_use.jinja",
    // What an export must pass on.
    "README.md", "LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE"};

// A config's 'auto_map' names classes of the repository's own code, as "MODULE.CLASS".
Paths ModulesOfConfig(const Path& path) {
  const Json config = Json::parse(ReadFile(path), nullptr, /*allow_exceptions=*/false);
  if (!config.contains("auto_map")) return {};
  Paths modules;
  for (const Json& classes : config["auto_map"]) {
    for (const Json& one : classes) {  // a tokenizer has a list of two; a string is its own item
      if (one.is_string()) modules.push_back(Path(one.get<std::string>()).replace_extension(".py"));
    }
  }
  return modules;
}

// From the lines "from .MODULE import ...".
Paths ModulesOfCode(const Path& path) {
  Paths modules;
  const Paths lines = absl::StrSplit(ReadFile(path), '\n');
  for (const std::string& line : lines) {
    const Paths words = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.size() > 2 && words[0] == "from" && words[1].starts_with('.')) {
      modules.push_back(words[1].substr(1) + ".py");
    }
  }
  return modules;
}

class Search {
 public:
  Search(HubClient& client, const HubCache& cache, const HubName& name, const std::string& commit)
      : client_(client), cache_(cache), name_(name), commit_(commit), revision_(commit) {}

  HubListing Run() && {
    FindConfig();
    const auto entry = std::find_if(kWeightsEntries.begin(), kWeightsEntries.end(),
                                    [&](const char* path) { return Find(path); });
    if (entry == kWeightsEntries.end()) {
      throw InputError(
          "the hub serves config.json, but neither model.safetensors nor "
          "model.safetensors.index.json, and winnow reads no other format");
    }
    if (client_.known_paths().empty()) {
      Note(absl::StrCat(name_.repository,
                        ": the hub lists no files, so only those with the usual names ",
                        "are fetched"));
    }
    std::vector<HubFile> small = FindSideFiles({kUsualSideFiles.begin(), kUsualSideFiles.end()});
    for (HubFile& file : FindSideFiles(client_.known_paths())) small.push_back(std::move(file));
    small.push_back(found_.at(kConfig));
    if (IsIndex(*entry)) small.push_back(found_.at(*entry));
    cache_.Create();
    while (!small.empty()) {
      DownloadFiles(client_, cache_, commit_, small, name_.repository);
      small = FindSideFiles(ModulesNamedBy(small));
    }
    if (IsIndex(*entry)) {
      for (const std::string& shard : ReadShardNames(cache_.Snapshot(commit_) / *entry)) {
        if (!Find(shard))
          throw InputError(*entry, " names ", shard, ", which the hub does not serve");
      }
    }
    return std::move(found_);
  }

 private:
  // Also settles what to call the commit: a mirror may know it only by the name of its branch.
  void FindConfig() {
    asked_.insert(kConfig);
    try {
      Keep(client_.RequireFile(revision_, kConfig));
    } catch (const InputError&) {
      if (name_.revision == commit_) throw;
      revision_ = name_.revision;
      Keep(client_.RequireFile(revision_, kConfig));
    }
  }

  void Keep(const ServedFile& served) {
    if (served.commit != commit_) {
      throw HubUnavailable(served.file.path, ": the hub serves that of the commit ", served.commit,
                           ", not of ", commit_);
    }
    found_[served.file.path] = served.file;
  }

  bool Find(const std::string& path) {
    if (asked_.insert(path).second) {
      if (const auto served = client_.FindFile(revision_, path)) Keep(*served);
    }
    return found_.contains(path);
  }

  // Those of `paths` that are there, and were not asked for before.
  std::vector<HubFile> FindSideFiles(const Paths& paths) {
    std::vector<HubFile> files;
    for (const std::string& path : paths) {
      if (asked_.contains(path) || !StaysInside(path) || !IsSideFile({.path = path})) continue;
      if (Find(path) && IsSideFile(found_.at(path))) files.push_back(found_.at(path));
    }
    return files;
  }

  Paths ModulesNamedBy(const std::vector<HubFile>& files) const {
    Paths all;
    for (const HubFile& file : files) {
      const Path path = cache_.Snapshot(commit_) / file.path;
      Paths modules;
      if (file.path.ends_with(kConfig)) modules = ModulesOfConfig(path);
      if (file.path.ends_with(".py")) modules = ModulesOfCode(path);
      all.insert(all.end(), modules.begin(), modules.end());
    }
    return all;
  }

  HubClient& client_;
  const HubCache& cache_;
  const HubName& name_;
  const std::string& commit_;
  std::string revision_;  // in the files' addresses
  std::set<std::string> asked_;
  HubListing found_;
};

}  // namespace

HubListing FindUnlistedFiles(HubClient& client, const HubCache& cache, const HubName& name,
                             const std::string& commit) {
  return Search(client, cache, name, commit).Run();
}

}  // namespace winnow
