#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "engine/decoder.h"
#include "engine/generation.h"
#include "experiments/settings.h"
#include "io/data_spec.h"
#include "text/codec.h"

namespace winnow {

// A model as the user names it: a folder or a hub name. A hub model's weights are downloaded only
// when they are first needed, so that a run can be refused before that.
class NamedModel {
 public:
  // Reads the model's config. A local folder must hold all the weights, unless `weights_optional`
  // is set and it holds none of them.
  NamedModel(std::string name, const Settings& settings, bool weights_optional = false);

  const std::string& name() const { return name_; }
  bool is_local() const { return std::filesystem::is_directory(name_); }
  // Returns the name to show: a hub name or a relative path as given, or an absolute path's last
  // part.
  std::string title() const;
  const Path& folder() const { return folder_; }
  const ModelConfig& config() const { return config_; }
  Codec& codec() { return codec_; }
  // Returns the tokens with which the chat template closes an answer; see FindEndOfTurn().
  Tokens EndOfTurn();

  // Returns whether the weights are on this machine and open.
  bool has_weights() const { return checkpoint_ != nullptr; }
  // Returns the checkpoint, downloading the weights if necessary.
  const std::shared_ptr<const Checkpoint>& checkpoint();
  // Returns the runtime for this model, downloading the weights if necessary to learn their type.
  const Runtime& runtime();
  // Makes the next runtime() choose the device and look at the free memory anew. For a model that
  // stays open from one piece of work to the next.
  void ForgetRuntime() { runtime_.reset(); }
  // Returns the weights' element type, or the type that the config states if they are not here.
  at::ScalarType stored_type() const {
    return has_weights() ? checkpoint_->dtype() : config_.stated_type;
  }
  // Returns runtime() if the weights are here, and otherwise predicts it from the config.
  Runtime ExpectedRuntime() {
    return has_weights() ? runtime()
                         : MakeRuntime(runtime_options_, config_.TraitsIn(stored_type()));
  }
  // Returns a decoder for the model as it is stored, with no plan applied.
  Decoder MakeDecoder() { return {Variant(checkpoint()), runtime()}; }

  // Returns why token ids do not mean the same to both models, or nothing if they do.
  std::optional<std::string> VocabularyMismatch(const NamedModel& other) const;

 private:
  std::string name_;
  RuntimeOptions runtime_options_;
  ChatOptions chat_options_;
  Path folder_;
  ModelConfig config_;
  Codec codec_;
  std::shared_ptr<const Checkpoint> checkpoint_;
  std::optional<Runtime> runtime_;
};

// Returns the tuned kernels that failed their check on any rank. All ranks must call this.
std::set<std::string> FallbacksOfAllRanks();

}  // namespace winnow
