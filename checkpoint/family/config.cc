#include "checkpoint/family/config.h"

#include <set>

#include <absl/strings/str_join.h>

#include "checkpoint/family/config_values.h"
#include "checkpoint/family/moe_config.h"
#include "io/python_json.h"

namespace winnow {
namespace {

// In format 1 all layers have equally many router slots. It is written wherever that holds.
constexpr int kCompactFormat = 2;
constexpr const char* kCompactType = "winnow_compact";
constexpr int kMostStreams = 64;
constexpr std::array kMtpKeys = {"num_nextn_predict_layers", "num_mtp_layers",
                                 "mtp_num_hidden_layers", "num_mtp_modules"};

bool AreEven(const SlotMaps& slots) {
  return std::ranges::all_of(slots, [&](const auto& layer) {
    return layer.second.size() == slots.begin()->second.size();
  });
}

// Turns a compact checkpoint's config into that of its stock twin.
SlotMaps Uncompact(Json& json) {
  if (Member(json, "model_type") != kCompactType) return {};
  const Json compact = Member(json, "winnow");
  CheckFormat(compact, kCompactFormat);
  json.erase("winnow");
  json["model_type"] = Member(compact, "model_type");
  json["architectures"] = Member(compact, "architectures");
  if (json["architectures"].is_null()) json.erase("architectures");
  SlotMaps slots;
  for (const Json& layer : ListMember(compact, "layers")) {
    slots[Get<int>(layer, "layer")] = Get<std::vector<int>>(layer, "slots");
  }
  if (slots.empty()) throw InputError("'winnow' has no slot maps");
  return slots;
}

void CheckSlots(const ModelConfig& config) {
  if (config.compact_slots.empty()) return;
  for (const int layer : config.moe_layers) {
    if (!config.compact_slots.contains(layer)) throw InputError("layer ", layer, " has no 'slots'");
  }
  const int64_t least = AreEven(config.compact_slots) ? config.experts : config.top_k;
  for (const auto& [layer, slots] : config.compact_slots) {
    const std::set<int> stored(slots.begin(), slots.end());
    const bool count_fits = std::ssize(slots) >= least && std::ssize(slots) <= config.experts;
    if (!config.IsMoe(layer) || !count_fits || *stored.begin() != 0 ||
        *stored.rbegin() != std::ssize(stored) - 1) {
      throw InputError("layer ", layer, ": 'slots' [", absl::StrJoin(slots, ", "),
                       "] does not map ", config.experts,
                       " router slots onto stored experts numbered from 0");
    }
    config.CheckRouterGroups(std::ssize(slots), config.router.group_top);
  }
}

const Family& FindFamily(const Json& json) {
  const auto model_type = Get<std::string>(json, "model_type");
  std::vector<std::string> known;
  for (const Family& family : Families()) {
    const std::vector<std::string>& types = family.model_types;
    if (std::count(types.begin(), types.end(), model_type) > 0) return family;
    known.push_back(types[0] + (family.moe.layouts.empty() ? " (dense)" : ""));
  }
  const bool dense = DumpLine(json).find("expert") == std::string::npos;
  throw InputError("model_type '", model_type, "' is not a supported family",
                   dense ? ", and it looks dense: the config names no experts to compress" : "",
                   "; winnow supports ", absl::StrJoin(known, ", "));
}

Json WithDefaults(const Json& json, const Family& family) {
  Json filled = ParseJson(family.defaults);
  for (const auto& [key, value] : json.items()) {
    if (!value.is_null() || !Member(filled, key).is_object()) filled[key] = value;
  }
  return filled;
}

// What configs call each kind of activation, the usual name first.
std::vector<std::string> ActivationNames(Activation::Kind kind) {
  switch (kind) {
    case Activation::kGelu:
      return {"gelu_pytorch_tanh", "gelu_new"};
    case Activation::kSquaredRelu:
      return {"relu2"};
    case Activation::kSilu:
    case Activation::kClamped:
      break;
  }
  return {"silu", "swish"};
}

void RefuseUnsupported(const Json& json, const Family& family) {
  const std::vector<std::string> names = ActivationNames(family.activation);
  if (const auto act = Find<std::string>(json, family.activation_key);
      act && std::ranges::count(names, *act) == 0) {
    throw InputError(family.activation_key, " '", *act, "' is not supported; only '", names[0],
                     "' is");
  }
  for (const char* key : {"use_sliding_window", "mlp_bias"}) {
    if (key != family.dense_bias_key && Flag(json, key))
      throw InputError(key, ": true is not supported");
  }
  if (Given(json, "is_causal") && !Flag(json, "is_causal")) {
    throw InputError("is_causal: ", Excerpt(json["is_causal"]),
                     " lets a token attend to later ones, which is not supported");
  }
  if (!family.per_layer && !Member(json, "per_layer_config").empty()) {
    throw InputError("per_layer_config is not supported");
  }
}

// Only a multimodal model has its decoder in text_config. Any other ignores that key.
bool WrapsDecoder(const ModelConfig& config) {
  const Family& family = *config.family;
  return family.multimodal && config.model_type == family.model_types[0] &&
         Member(config.json, "text_config").is_object();
}

Json DecoderConfig(const ModelConfig& config) {
  return WithTaggedFloatsDecoded(WrapsDecoder(config) ? TextConfig(config.json) : config.json);
}

void ReadDecoder(const Json& json, ModelConfig& config) {
  const Family& family = *config.family;
  config.vocabulary = Count(json, "vocab_size");
  config.hidden = Count(json, "hidden_size");
  config.layers = LayerCount(json);
  if (!family.streams_key.empty())
    config.streams =
        CheckCount(Get<int>(json, family.streams_key), family.streams_key, kMostStreams);
  config.context = Count(json, "max_position_embeddings");
  config.attention = ReadAttention(json, family.attention, config.hidden);
  ReadExperts(json, config);
  if (std::ssize(config.moe_layers) < config.layers)
    config.dense_width = Count(json, family.dense_width_key);
  config.dense_bias = Flag(json, family.dense_bias_key);
  config.head_bias = Flag(json, family.head_bias_key);
  config.tied_head = Flag(json, "tie_word_embeddings");
  config.norm_epsilon = Positive(json, family.epsilon_key, 1e-6);
  config.activation.kind = family.activation;
  if (Given(json, family.limit_key))
    config.activation.limit = static_cast<float>(Positive(json, family.limit_key));
  if (Given(json, family.logit_cap_key)) config.logit_cap = Positive(json, family.logit_cap_key);
  if (family.multipliers) {
    config.embedding_scale = Positive(json, "embedding_multiplier");
    config.residual_scale = Positive(json, "residual_multiplier");
    config.logit_scale = 1 / Positive(json, "logits_scaling");
  }
  for (const char* key : kMtpKeys) {
    config.mtp_layers =
        std::max(config.mtp_layers, std::min(kMostLayers, Find<int>(json, key).value_or(0)));
  }
  for (const char* key : {"torch_dtype", "dtype"}) {
    for (const at::ScalarType type : {at::kFloat, at::kHalf}) {
      if (Member(json, key) == DtypeName(type)) config.stated_type = type;
    }
  }
}

void ReadLayers(const Json& json, ModelConfig& config) {
  config.blocks = ReadBlocks(json, config);
  config.ending = ReadEnding(json, config);
  for (int layer = 0; layer < config.layers; ++layer)
    config.kept_choices = std::max(config.kept_choices, config.ReusedChoices(layer));
}

// Sets the keys that `json` has.
void Restate(Json& json, const MoeFamily& moe, int experts, bool keeps_mtp) {
  for (const std::string& key : moe.count_keys) {
    if (Given(json, key)) json[key] = experts;
  }
  if (keeps_mtp) return;
  for (const char* key : kMtpKeys) {
    if (Given(json, key)) json[key] = 0;
  }
  if (Given(json, "use_mtp")) json["use_mtp"] = false;
}

// Sets the keys even where `json` has left them to their defaults.
void RestateWidth(Json& json, const ModelConfig& config, int width) {
  const MoeFamily& moe = config.family->moe;
  json[moe.width_key] = width;
  if (config.FateOfShared() == SharedFate::kPadded)
    json[moe.shared.count_key] = config.SharedWidthBeside(width) / width;
}

// Overrides the tokens that `json` names.
void ReadSpecialTokens(const Json& json, ModelConfig& config) {
  if (const Json& stop = Member(json, "eos_token_id"); !stop.is_null()) {
    config.stop_tokens = stop.is_array() ? As<Tokens>(stop, "eos_token_id")
                                         : Tokens{As<Token>(stop, "eos_token_id")};
  }
  if (const auto start = Find<Token>(json, "bos_token_id")) config.start_token = start;
}

}  // namespace

void ModelConfig::RequireExperts() const {
  if (moe_layers.empty()) {
    throw InputError(path, ": this is a dense model (model_type '", model_type,
                     "'), with no experts to prune or merge");
  }
  if (!AreEven(compact_slots)) {
    throw InputError(path,
                     ": its layers have unequal numbers of experts, so it can be run but not ",
                     "calibrated or compressed; start again from the model that it was made of");
  }
}

void ModelConfig::RequireDecodable(const std::string& purpose) const {
  if (quantization.kind != Quantization::kOpaque) return;
  throw InputError(path, ": winnow cannot decode the quantisation ", quantization.name,
                   ", so it cannot ", purpose,
                   " (see docs/quantization.md). Make a pruning plan on the model that is not "
                   "quantised, and apply that here with `winnow compress --plan`");
}

int64_t ModelConfig::ReusedChoices(int layer) const {
  int64_t most = 0;
  for (const NormedBlock& normed : blocks.at(layer))
    most = std::max(most, normed.block->reused_choices());
  return most;
}

SharedFate ModelConfig::FateOfShared() const {
  const SharedExpert& shared = family->moe.shared;
  if (shared_width == 0 || shared.width_key != family->moe.width_key) return SharedFate::kUnchanged;
  return shared.count_key.empty() ? SharedFate::kNarrowed : SharedFate::kPadded;
}

int ModelConfig::SharedWidthBeside(int width) const {
  switch (FateOfShared()) {
    case SharedFate::kPadded:
      return (shared_width + width - 1) / width * width;
    case SharedFate::kNarrowed:
      return width;
    case SharedFate::kUnchanged:
      break;
  }
  return shared_width;
}

void ModelConfig::CheckRouterGroups(int64_t slots, int least) const {
  const int64_t each = slots / router.groups;
  if (slots % router.groups != 0) {
    throw InputError(slots, " experts do not divide into the router's ", router.groups,
                     " groups (n_group)");
  }
  if (each < least) {
    throw InputError(slots, " experts leave ", each, " in each of the router's ", router.groups,
                     " groups, and a group needs ", least);
  }
  if (each * router.chosen_groups < top_k) {
    throw InputError(slots, " experts leave ", each * router.chosen_groups, " in the ",
                     router.chosen_groups,
                     " groups that a token chooses from (topk_group), and it needs ", top_k);
  }
}

// A wrapper speaks for its decoder wherever that is silent.
Json TextConfig(const Json& json) {
  Json text = Member(json, "text_config");
  if (!text.is_object()) return json;
  for (const char* key :
       {"quantization_config", "torch_dtype", "dtype", "eos_token_id", "bos_token_id"}) {
    if (!Given(text, key)) text[key] = Member(json, key);
  }
  if (Flag(json, "tie_word_embeddings")) text["tie_word_embeddings"] = true;
  return text;
}

ModelConfig ReadModelConfig(const Path& folder) {
  ModelConfig config{.path = folder / "config.json"};
  config.json = ReadPythonJson(config.path);
  AtPlace(config.path, [&] {
    if (!Member(config.json, "configuration_files").empty()) {
      throw InputError("configuration_files, by which transformers reads another config, is not ",
                       "supported; copy the one that you mean over this file");
    }
    config.compact_slots = Uncompact(config.json);
    config.family = &FindFamily(config.json);
    config.model_type = config.json["model_type"];
    Json json = WithDefaults(DecoderConfig(config), *config.family);
    RefuseUnsupported(json, *config.family);
    if (config.family->respell != nullptr) config.family->respell(json);
    ReadDecoder(json, config);
    ReadSpecialTokens(json, config);
    ReadSpecialTokens(config.json, config);  // a wrapper's win
    CheckSlots(config);
    ReadLayers(json, config);
  });
  config.quantization = ReadQuantization(DecoderConfig(config), config.path);
  // If there is a generation config, transformers takes the stop tokens from that alone.
  bool has_stop_tokens = true;
  if (const Path path = folder / "generation_config.json"; exists(path)) {
    const Json json = ReadPythonJson(path);
    AtPlace(path, [&] { ReadSpecialTokens(json, config); });
    has_stop_tokens = Given(json, "eos_token_id");
  }
  if (!config.start_token && !config.stop_tokens.empty()) {
    config.start_token = config.stop_tokens.back();
  }
  if (!has_stop_tokens) config.stop_tokens.clear();
  return config;
}

ModelConfig MtpConfigOf(const ModelConfig& model) {
  const Family& family = *model.family;
  ModelConfig config{.path = model.path,
                     .json = model.json,
                     .model_type = model.model_type,
                     .family = &family,
                     .quantization = model.quantization};
  Json json = WithDefaults(DecoderConfig(model), family);
  json.update(ParseJson(family.mtp.config));
  if (family.respell != nullptr) family.respell(json);
  ReadDecoder(json, config);
  config.mtp_layers = 0;
  ReadLayers(json, config);
  return config;
}

Json ExportedConfig(const ModelConfig& config, int experts, int width, const SlotMaps& slots,
                    bool keeps_mtp) {
  Json json = config.json;
  Restate(json, config.family->moe, experts, keeps_mtp);
  if (Member(json, "text_config").is_object())
    Restate(json["text_config"], config.family->moe, experts, keeps_mtp);
  if (width != config.expert_width)
    RestateWidth(WrapsDecoder(config) ? json["text_config"] : json, config, width);
  if (slots.empty()) return json;
  Json layers = Json::array();
  for (const auto& [layer, map] : slots) layers.push_back({{"layer", layer}, {"slots", map}});
  json["winnow"] = {{"format", AreEven(slots) ? 1 : kCompactFormat},
                    {"model_type", config.model_type},
                    {"architectures", Member(config.json, "architectures")},
                    {"layers", layers}};
  json["model_type"] = kCompactType;
  json["architectures"] = Json::array({"WinnowCompactForCausalLM"});
  return json;
}

}  // namespace winnow
