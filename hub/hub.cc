#include "hub/hub.h"

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "hub/cache.h"
#include "hub/client.h"
#include "hub/download.h"
#include "hub/environment.h"
#include "hub/repository.h"
#include "hub/unlisted.h"
#include "io/context.h"
#include "io/error.h"
#include "io/progress.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

// What an earlier call in this Context settled for a name.
struct Pin {
  std::string commit;                  // empty before the first call
  bool from_cache = false;             // it did without the hub, and has said so
  std::optional<HubListing> unlisted;  // the files that were found on a hub that lists none
};

// The files that a snapshot lacks.
struct Gaps {
  std::vector<std::string> essential;
  std::vector<std::string> other;
};

std::string FirstFew(std::vector<std::string> names) {
  constexpr size_t kShown = 4;
  if (names.size() <= kShown) return absl::StrJoin(names, ", ");
  const size_t more = names.size() - kShown;
  names.resize(kShown);
  return absl::StrCat(absl::StrJoin(names, ", "), " and ", more, " more");
}

// Throws unless the repository holds a model that can be loaded. Returns its WeightsEntry().
std::string CheckIsModel(const HubListing& listing) {
  std::string entry = WeightsEntry(listing);
  if (entry.empty()) {
    throw InputError(
        "the repository has no safetensors weights (model.safetensors, or "
        "model.safetensors.index.json and its shards), and winnow reads no other format");
  }
  if (!listing.contains("config.json")) throw InputError("the repository has no config.json");
  return entry;
}

class HubModel {
 public:
  HubModel(const HubEnvironment& environment, const HubName& name)
      : environment_(environment), name_(name), cache_(environment.cache, name) {}

  const HubCache& cache() const { return cache_; }

  Path Resolve(Fetch fetch, Pin& pin) const {
    std::optional<std::string> fixed;
    if (IsGitHash(name_.revision)) fixed = name_.revision;
    if (!pin.commit.empty()) fixed = pin.commit;
    const std::optional<std::string> cached = fixed ? fixed : cache_.ReadRef(name_.revision);
    const Gaps gaps = cached ? FindGaps(*cached, fetch) : Gaps();
    const bool usable = cached && gaps.essential.empty();

    if (environment_.offline && !usable) {
      throw InputError("there is no such folder, HF_HUB_OFFLINE is set, and the cache at ",
                       cache_.folder(), " lacks ",
                       cached ? FirstFew(gaps.essential) : "this model");
    }
    const bool without_hub = environment_.offline || pin.from_cache || !cache_.IsWritable();
    if (!usable || !without_hub) {
      try {
        HubClient client(environment_, name_, /*hurry=*/usable);
        const std::string commit = fixed ? *fixed : AskForCommit(client);
        Download(client, commit, ListFiles(client, commit, pin), fetch);
        pin.commit = commit;
        pin.from_cache = false;
        return cache_.Snapshot(commit);
      } catch (const HubUnavailable& error) {
        if (!usable) throw;
        Warn(absl::StrCat(name_.repository, ": using the cached copy (commit ",
                          cached->substr(0, 7), "): ", error.what()));
      }
    } else if (!environment_.offline && !pin.from_cache) {
      Note(absl::StrCat(name_.repository, ": using the cached copy, since the cache is read-only"));
    }
    if (!pin.from_cache && !gaps.other.empty()) {
      Warn(absl::StrCat(name_.repository, ": the cached copy lacks ", FirstFew(gaps.other),
                        ", and so will any export"));
    }
    pin = {.commit = *cached, .from_cache = true};
    return cache_.Snapshot(*cached);
  }

 private:
  Gaps FindGaps(const std::string& commit, Fetch fetch) const {
    // transformers fills the cache file by file and stores no listing. Then only the config and the
    // weights can be known to be missing.
    const std::optional<HubListing> stored = cache_.ReadListing(commit);
    const HubListing listing = stored ? *stored : cache_.ListSnapshot(commit);
    const auto holds = [&](const std::string& path) {
      const auto found = listing.find(path);
      return found == listing.end() ? SizeOfFile(cache_.Snapshot(commit) / path).has_value()
                                    : cache_.Holds(commit, found->second);
    };

    Gaps gaps;
    if (!listing.contains("config.json")) gaps.essential.emplace_back("config.json");
    for (const auto& [path, file] : listing) {
      if (IsSideFile(file) && !holds(path)) {
        const bool is_vocabulary = path == "tiktoken.model" && !listing.contains("tokenizer.json");
        (IsEssential(path) || is_vocabulary ? gaps.essential : gaps.other).push_back(path);
      }
    }
    const std::string entry = WeightsEntry(listing);
    if (entry.empty() && (stored || fetch == Fetch::kEverything)) {
      gaps.essential.emplace_back("safetensors weights");
    }
    if (entry.empty() || fetch == Fetch::kDescription) return gaps;
    if (!holds(entry)) {
      gaps.essential.push_back(entry);
    } else if (IsIndex(entry)) {
      try {
        for (const std::string& shard : ReadShardNames(cache_.Snapshot(commit) / entry)) {
          if (!holds(shard)) gaps.essential.push_back(shard);
        }
      } catch (const InputError& error) {  // a later commit may have mended it
        gaps.essential.push_back(absl::StrCat("a sound index (", error.what(), ")"));
      }
    }
    return gaps;
  }

  std::string AskForCommit(HubClient& client) const {
    try {
      return client.Commit();
    } catch (const HubRefusal&) {
      return client.RequireFile(name_.revision, "config.json").commit;
    }
  }

  // Only a whole listing is stored, since huggingface_hub trusts it to be whole.
  HubListing ListFiles(HubClient& client, const std::string& commit, Pin& pin) const {
    if (std::optional<HubListing> stored = cache_.ReadListing(commit)) return *std::move(stored);
    if (pin.unlisted && pin.commit == commit) return *pin.unlisted;
    HubListing listing;
    try {
      listing = client.List(commit);
    } catch (const HubRefusal&) {
      return pin.unlisted.emplace(FindUnlistedFiles(client, cache_, name_, commit));
    }
    CheckIsModel(listing);
    cache_.Create();
    cache_.WriteListing(commit, listing);
    return listing;
  }

  void Download(HubClient& client, const std::string& commit, const HubListing& listing,
                Fetch fetch) const {
    const std::string entry = CheckIsModel(listing);
    cache_.Create();

    std::vector<HubFile> description;
    for (const auto& [path, file] : listing) {
      if (IsSideFile(file) || (path == entry && IsIndex(entry))) description.push_back(file);
    }
    DownloadFiles(client, cache_, commit, description, name_.repository);

    std::vector<HubFile> weights;
    for (const std::string& path :
         IsIndex(entry) ? ReadShardNames(cache_.Snapshot(commit) / entry) : std::vector{entry}) {
      if (!listing.contains(path)) {
        throw InputError(entry, " names ", path, ", which the repository lacks");
      }
      weights.push_back(listing.at(path));
    }
    if (fetch == Fetch::kEverything) {
      DownloadFiles(client, cache_, commit, weights, name_.repository);
    }

    // A whole model stays the one that offline runs get, until its successor is whole too.
    const auto is_whole = [&](const std::string& which) {
      return FindGaps(which, Fetch::kEverything).essential.empty();
    };
    const std::optional<std::string> previous = cache_.ReadRef(name_.revision);
    if (previous != commit && (!previous || !is_whole(*previous) || is_whole(commit))) {
      cache_.WriteRef(name_.revision, commit);
    }
  }

  const HubEnvironment& environment_;
  const HubName& name_;
  const HubCache cache_;
};

Path ResolveHubName(const HubName& name, Fetch fetch) {
  const HubEnvironment environment = ReadHubEnvironment();
  const HubModel model(environment, name);
  Pins& pins = *CurrentContext().pins;
  const std::lock_guard lock(pins.mutex);
  std::any& pin = pins.by_key[Concat(model.cache().folder(), "@", name.revision)];
  if (!pin.has_value()) pin = Pin();
  return model.Resolve(fetch, std::any_cast<Pin&>(pin));
}

}  // namespace

Path ResolveModel(const std::string& model, Fetch fetch) {
  if (model.empty()) throw InputError("the model's name is empty");
  std::error_code error;
  const fs::file_status status = fs::status(model, error);
  if (fs::is_directory(status)) return model;
  if (fs::exists(status)) {
    throw InputError(model, ": is a file; a model is a folder, with config.json and the weights");
  }
  const std::optional<HubName> name = ParseHubName(model);
  if (!name && !fs::status_known(status))
    throw InputError(model, ": cannot read: ", error.message());
  if (!name) {
    throw InputError(model, ": there is no such folder, and '", model,
                     "' is not a Hugging Face name of the form ORG/NAME[@REVISION]");
  }
  return AtPlace(model, [&] { return ResolveHubName(*name, fetch); });
}

}  // namespace winnow
