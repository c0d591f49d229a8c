#include "experiments/named_model.h"

#include <absl/strings/str_cat.h>

#include "checkpoint/format/model_folder.h"
#include "distributed/ranks.h"
#include "hub/hub.h"
#include "io/context.h"
#include "ops/kernel_check.h"
#include "text/end_of_turn.h"
#include "text/tokenizer/files.h"
#include "text/tokenizer/vocabulary.h"

namespace winnow {
namespace {

ModelConfig OpenConfig(const Path& folder, bool is_local) {
  RefuseAdapter(folder, /*partial=*/!is_local);
  ModelConfig config = ReadModelConfig(folder);
  const std::string named = NamedWeights(config).value_or("model.safetensors");
  if (!is_local && named != "model.safetensors" && named != "model.safetensors.index.json") {
    throw InputError(config.path, ": '", kNamedWeightsKey, "' names ", named,
                     ", and winnow fetches weights by their usual names only; download the "
                     "repository with `hf download`, and give its folder");
  }
  return config;
}

}  // namespace

NamedModel::NamedModel(std::string name, const Settings& settings, bool weights_optional)
    : name_(std::move(name)),
      runtime_options_(CurrentContext().runtime),
      folder_(ResolveModel(name_, Fetch::kDescription)),
      config_(OpenConfig(folder_, is_local())),
      codec_(folder_, config_.vocabulary, settings.date, settings.template_args) {
  MakeRuntime(runtime_options_);  // refuses bad options now
  chat_options_.date = settings.date;
  chat_options_.variables = settings.template_args;
  Tokens& stops = config_.stop_tokens;
  if (const Tokens ends = settings.stop_at_end_of_turn ? EndOfTurn() : Tokens();
      !ends.empty() && std::ranges::find_first_of(ends, stops) == ends.end()) {
    stops.push_back(ends[0]);
  }
  const bool required = is_local() && !weights_optional;
  if (required || WeightsPresent(config_) >= (is_local() ? Present::kSome : Present::kAll)) {
    checkpoint();
  }
}

Tokens NamedModel::EndOfTurn() { return FindEndOfTurn(folder_, codec_, chat_options_); }

std::string NamedModel::title() const {
  const Path path = name_;
  return path.is_absolute() ? (path / "").lexically_normal().parent_path().filename() : path;
}

const std::shared_ptr<const Checkpoint>& NamedModel::checkpoint() {
  if (!checkpoint_) {
    checkpoint_ = std::make_shared<Checkpoint>(ResolveModel(name_, Fetch::kEverything), config_);
    config_.quantization = checkpoint_->config().quantization;
  }
  return checkpoint_;
}

const Runtime& NamedModel::runtime() {
  if (!runtime_) runtime_ = MakeRuntime(runtime_options_, config_.TraitsIn(checkpoint()->dtype()));
  return *runtime_;
}

std::optional<std::string> NamedModel::VocabularyMismatch(const NamedModel& other) const {
  if (config_.vocabulary != other.config_.vocabulary) {
    return absl::StrCat(other.name_, ": has a vocabulary of ", other.config_.vocabulary, ", and ",
                        name_, " has one of ", config_.vocabulary,
                        "; they cannot be compared token by token");
  }
  const std::optional<Path> mine = TokenizerFile(folder_);
  const std::optional<Path> theirs = TokenizerFile(other.folder_);
  if (!mine || !theirs || SameVocabulary(*mine, *theirs)) return std::nullopt;
  return Concat(*theirs, ": numbers its tokens differently from ", *mine,
                ", so the models cannot be compared token by token");
}

std::set<std::string> FallbacksOfAllRanks() {
  std::set<std::string> all;
  for (const Json& part : FromEachRank(KernelFallbacks()))
    all.merge(part.get<std::set<std::string>>());
  return all;
}

}  // namespace winnow
