#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "checkpoint/family/attention_config.h"
#include "checkpoint/family/block.h"
#include "checkpoint/format/quantization.h"
#include "io/json.h"
#include "io/token.h"

namespace winnow {

// For each MoE layer of a compact checkpoint, the stored expert behind each router slot.
using SlotMaps = std::map<int, std::vector<int>>;

// What becomes of a shared expert when the routed experts are narrowed.
enum class SharedFate {
  kUnchanged,  // there is none, or its width has a config key of its own
  kPadded,     // it counts as several narrower ones, and neurons of zeros fill up the last
  kNarrowed,   // it must have the routed experts' width
};

// What config.json and generation_config.json say, in one spelling for all families.
struct ModelConfig {
  Path path;  // of config.json
  Json json;  // config.json; a compact checkpoint's is converted to the stock form
  std::string model_type;
  const Family* family = nullptr;
  SlotMaps compact_slots;                      // empty for a stock checkpoint
  at::ScalarType stated_type = at::kBFloat16;  // of the weights that are not quantised
  Quantization quantization;

  int vocabulary = 0;
  int hidden = 0;
  int layers = 0;
  int mtp_layers = 0;  // for multi-token prediction, which the files may lack
  int context = 0;     // the most positions in a sequence
  std::vector<std::vector<NormedBlock>> blocks;  // by layer; only a last block has experts
  NormedBlock ending;
  int streams = 1;           // residual streams, each of `hidden` numbers
  int64_t kept_choices = 0;  // the most ReusedChoices() of any layer
  AttentionConfig attention;
  Activation activation;
  int dense_width = 0;  // 0 without a dense layer
  bool dense_bias = false;
  bool head_bias = false;
  bool tied_head = false;
  double norm_epsilon = 0;
  double embedding_scale = 1;
  double residual_scale = 1;
  double logit_scale = 1;
  double logit_cap = 0;  // 0 for none

  std::vector<int> moe_layers;  // ascending; none in a dense model
  int experts = 0;              // router slots per MoE layer; the most, if the layers differ
  int top_k = 0;
  int expert_width = 0;
  int shared_width = 0;  // 0 without a shared expert
  RouterRule router;
  int latent = 0;              // the size of a narrower space that the routed experts work in, or 0
  bool selection_bias = true;  // false if the config switches the family's off
  std::vector<int> table_layers;  // the MoE layers in which a table gives each token its experts

  Tokens stop_tokens;
  std::optional<Token> start_token;  // what a text begins with, when the model writes its own

  // Returns the numbers that the residual streams have for one token.
  int64_t stream_size() const { return int64_t{streams} * hidden; }
  // Returns the size of a routed expert's input and output.
  int expert_size() const { return latent > 0 ? latent : hidden; }
  // Returns whether the routed experts read the same input as the router, and their gated sum is
  // part of their block's output as it is.
  bool ExpertsAreDirect() const { return latent == 0 && !family->moe.own_norms; }
  // Returns whether a table gives each token its experts in this layer.
  bool HasTable(int layer) const { return std::ranges::binary_search(table_layers, layer); }
  // Returns whether this decoder layer has routed experts.
  bool IsMoe(int layer) const {
    return std::binary_search(moe_layers.begin(), moe_layers.end(), layer);
  }
  // Returns the number of router slots in one MoE layer. Only a compact checkpoint's layers can
  // have different numbers.
  int ExpertsIn(int layer) const {
    return compact_slots.empty() ? experts : static_cast<int>(compact_slots.at(layer).size());
  }
  // Returns whether both models have experts in the same layers, with outputs of the same size.
  // The experts' numbers and widths may differ.
  bool HasExpertsLike(const ModelConfig& other) const {
    return moe_layers == other.moe_layers && expert_size() == other.expert_size();
  }
  // Returns a copy whose routed experts have this width, for counting their weights and work.
  ModelConfig WithWidth(int width) const {
    ModelConfig narrowed = *this;
    narrowed.expert_width = width;
    return narrowed;
  }
  // Returns how many choices for each token this layer takes over from an earlier layer's indexer.
  int64_t ReusedChoices(int layer) const;
  // Returns what becomes of the shared expert when the routed ones are narrowed.
  SharedFate FateOfShared() const;
  // Returns the shared expert's width in an export whose routed experts have `width` neurons.
  int SharedWidthBeside(int width) const;
  // Returns what MakeRuntime() needs to know of this model, if its weights are stored as `stored`.
  WeightTraits TraitsIn(at::ScalarType stored) const {
    return {stored, int64_t{hidden} * (moe_layers.empty() ? dense_width : expert_width)};
  }
  // Throws an InputError unless the model can be compressed: it must have experts, and equally
  // many router slots in all its MoE layers.
  void RequireExperts() const;
  // Throws an InputError if its weights cannot be decoded. `purpose` ends "so it cannot ...".
  void RequireDecodable(const std::string& purpose) const;
  // Throws an InputError unless the router works with this many slots, and has at least `least` in
  // each of its groups.
  void CheckRouterGroups(int64_t slots, int least) const;
  // Throws an InputError unless the router still works when pruning leaves `slots` slots. A router
  // with groups needs two slots in each, because serving engines score a group by its best two.
  void CheckSlotsLeft(int64_t slots) const {
    CheckRouterGroups(slots, router.groups > 1 ? 2 : router.group_top);
  }
};

// Reads the config files in `folder`, and no weights. Throws an InputError that names any setting
// that winnow's decoder would not honour.
ModelConfig ReadModelConfig(const Path& folder);

// Returns the config of the model's block for multi-token prediction, as that of a small decoder.
// The family must have an MtpFamily::config.
ModelConfig MtpConfigOf(const ModelConfig& model);

// Returns the part of a config.json that describes the decoder: its text_config if it has one, and
// otherwise all of it.
Json TextConfig(const Json& json);

// Returns the config.json of an export that has `experts` router slots and experts of `width`
// neurons. It has no multi-token prediction, unless it `keeps_mtp`. If `slots` is empty, nothing
// else changes. Otherwise the result is a compact checkpoint's config, whose model_type no other
// loader knows.
Json ExportedConfig(const ModelConfig& config, int experts, int width, const SlotMaps& slots,
                    bool keeps_mtp = false);

// Returns what the names of the weight files begin with. A compact checkpoint's names are unusual
// on purpose: a loader that is told the model's class ignores the model_type, and must still fail.
inline const char* WeightsStem(bool compact) { return compact ? "compact" : "model"; }

}  // namespace winnow
