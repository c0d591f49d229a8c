#include "checkpoint/format/model_folder.h"

#include <fnmatch.h>

#include <array>

#include <absl/strings/str_cat.h>

#include "hub/repository.h"
#include "io/lfs_pointer.h"
#include "io/progress.h"
#include "io/python_json.h"

namespace winnow {
namespace {

constexpr const char* kSingle = ".safetensors";
constexpr const char* kIndex = ".safetensors.index.json";
constexpr const char* kAdapterConfig = "adapter_config.json";

// The names that transformers or winnow looks for, as patterns.
constexpr std::array kLoadedNames = {
    // The model.
    "config.json", "generation_config.json", "adapter_config.json", "adapter_model.bin",
    "adapter_model.safetensors", "hf_quant_config.json", "configuration_*.py", "modeling_*.py",
    // Its weights and its plan.
    "model.safetensors", "model.safetensors.index.json", "compact.safetensors",
    "compact.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json",
    "*-[0-9]*-of-[0-9]*.safetensors", "winnow-plan.json", "winnow-plan",
    // Its tokenizer and its processors.
    "tokenizer.json", "tokenizer_config.json", "tokenizer.model", "tiktoken.model", "tekken.json",
    "tokenization_*.py", "vocab.json", "merges.txt", "special_tokens_map.json", "added_tokens.json",
    "chat_template.jinja", "chat_template.json", "additional_chat_templates",
    "*processor_config.json"};

Path FolderOf(const ModelConfig& config) { return config.path.parent_path(); }
std::string StemOf(const ModelConfig& config) { return WeightsStem(!config.compact_slots.empty()); }

std::optional<std::string> FindEntry(const ModelConfig& config) {
  const std::optional<std::string> named = NamedWeights(config);
  for (const std::string& name :
       named ? std::vector{*named}
             : std::vector{StemOf(config) + kSingle, StemOf(config) + kIndex}) {
    if (is_regular_file(FolderOf(config) / name)) return name;
  }
  return std::nullopt;
}

// A Git LFS pointer stands for a file that has not been fetched.
bool IsFetched(const Path& file) {
  if (!exists(file)) return false;
  const MappedFile mapped(file);
  return !std::string_view(mapped.bytes().data(), mapped.bytes().size())
              .starts_with(kLfsPointerStart);
}

}  // namespace

std::optional<std::string> NamedWeights(const ModelConfig& config) {
  if (!config.compact_slots.empty()) return std::nullopt;  // the key would be its source's
  return AtPlace(config.path, [&]() -> std::optional<std::string> {
    const auto name = Find<std::string>(config.json, kNamedWeightsKey);
    if (!name) return std::nullopt;
    const Path path = Path(*name).lexically_normal();
    if (!(name->ends_with(kSingle) || name->ends_with(kIndex)) || path.is_absolute() ||
        *path.begin() == "..") {
      throw InputError("'", kNamedWeightsKey, "' must name a *", kSingle, " or a *", kIndex,
                       " within the model's folder, not ", Excerpt(*name));
    }
    return path.string();
  });
}

std::string WeightsEntryOf(const ModelConfig& config) {
  if (auto entry = FindEntry(config)) return *std::move(entry);
  if (const auto named = NamedWeights(config)) {
    throw InputError(config.path, ": '", kNamedWeightsKey, "' names ", *named,
                     ", which is not in the folder; correct that key, or remove it");
  }
  const Path folder = FolderOf(config);
  const bool pickled =
      exists(folder / "pytorch_model.bin") || exists(folder / "pytorch_model.bin.index.json");
  throw InputError(folder, ": has neither ", StemOf(config), kSingle, " nor ", StemOf(config),
                   kIndex, "; winnow reads weights in the safetensors format only",
                   pickled ? ". To convert its pytorch_model*.bin, load the model in transformers "
                             "and call save_pretrained()"
                           : "");
}

Present WeightsPresent(const ModelConfig& config) {
  const std::optional<std::string> entry = FindEntry(config);
  if (!entry || !IsFetched(FolderOf(config) / *entry)) return Present::kNone;
  if (!IsIndex(*entry)) return Present::kAll;
  const std::vector<std::string> shards = ReadShardNames(FolderOf(config) / *entry);
  const auto found = std::ranges::count_if(
      shards, [&](const std::string& shard) { return IsFetched(FolderOf(config) / shard); });
  if (found == 0) return Present::kNone;
  return found == std::ssize(shards) ? Present::kAll : Present::kSome;
}

void RefuseAdapter(const Path& folder, bool partial) {
  const Path path = folder / kAdapterConfig;
  if (!exists(path)) return;
  const bool has_base = exists(folder / "config.json");
  if (has_base && !partial && !exists(folder / "adapter_model.safetensors") &&
      !exists(folder / "adapter_model.bin")) {
    Warn(Concat(path, ": ignoring this, since the adapter's weights are not beside it"));
    return;
  }
  throw InputError(
      path, ": describes a PEFT adapter, which transformers applies to ",
      has_base ? "the weights beside it" : "the base model that it names",
      " and winnow does not. Merge it first: ",
      has_base ? "move the adapter_* files to a folder ADAPTER, which leaves the folder BASE"
               : "with that model as BASE and this folder as ADAPTER",
      ", run peft.PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(BASE), "
      "ADAPTER).merge_and_unload().save_pretrained(MERGED), and save the tokenizer there too",
      has_base ? ". If it is merged already, use BASE" : "");
}

LoadedNames::LoadedNames(const Path& folder) {
  std::error_code ignored;
  if (!is_regular_file(folder / "config.json", ignored)) return;
  try {
    const Json config = ReadPythonJson(folder / "config.json");
    is_model_ = !Member(config, "model_type").is_null();
    const std::string entry =
        Find<std::string>(config, kNamedWeightsKey).value_or(absl::StrCat("model", kIndex));
    if (entry.empty()) return;
    weights_.insert(*Path(entry).lexically_normal().begin());
    if (!IsIndex(entry) || !is_regular_file(folder / entry, ignored)) return;
    for (const std::string& shard : ReadShardNames(folder / entry))
      weights_.insert(*Path(shard).begin());
  } catch (const InputError&) {
    return;  // a file that cannot be read names nothing
  }
}

bool LoadedNames::Contains(const std::string& name) const {
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
  return is_model_ && (weights_.contains(name) || std::ranges::any_of(kLoadedNames, matches));
}

}  // namespace winnow
