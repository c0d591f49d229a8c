#include "checkpoint/family/moe_config.h"

#include "checkpoint/family/config_values.h"

namespace winnow {
namespace {

constexpr int kMostExperts = 100'000;
constexpr int kMostSharedNeurons = 1 << 30;

int ExpertCount(const Json& json, const MoeFamily& moe) {
  std::optional<int> count;
  for (const std::string& key : moe.count_keys) {
    const std::optional<int> value = Find<int>(json, key);
    if (value && count && *value != *count) {
      throw InputError("'", key, "' is ", *value, ", but '", moe.count_keys[0], "' is ", *count);
    }
    if (value) count = *value == 0 ? 0 : CheckCount(*value, key, kMostExperts);
  }
  if (!count) throw InputError("'", moe.count_keys[0], "' is missing");
  return *count;
}

bool HasExperts(const Json& json, MoeLayers rule, int layer, int layers) {
  const auto listed = [&](const char* key) {
    const auto list = Find<std::vector<int>>(json, key);
    return list && std::count(list->begin(), list->end(), layer) > 0;
  };
  const auto on_step = [&](const char* key) { return (layer + 1) % Count(json, key, 1) == 0; };
  switch (rule) {
    case MoeLayers::kDecoderSparseStep:
      return on_step("decoder_sparse_step") && !listed("mlp_only_layers");
    case MoeLayers::kFirstKDenseReplace:
      return layer >= Get<int>(json, "first_k_dense_replace");
    case MoeLayers::kMlpLayerTypes:
      if (!Given(json, "mlp_layer_types")) return layer > 0;
      return LayerEntry(json, "mlp_layer_types", layer, layers, {"sparse", "dense"}) == "sparse";
    case MoeLayers::kMoeLayerInterval: {
      const int last = Find<int>(json, "moe_layer_end_index").value_or(-1);
      return on_step("moe_layer_interval") &&
             layer >= Find<int>(json, "moe_layer_start_index").value_or(1) &&
             (last == -1 || layer <= last);
    }
    case MoeLayers::kInterleaveMoeLayerStep:
      return Given(json, "moe_layers") ? listed("moe_layers")
                                       : on_step("interleave_moe_layer_step");
    case MoeLayers::kAll:
      break;
  }
  return true;
}

void ReadGroups(const Json& json, RouterRule& rule) {
  // Only a router that scores a group by its best slot has a choice of method.
  if (rule.group_top == 1) {
    const auto method = Get<std::string>(json, "topk_method");
    if (method == "greedy") return;
    if (method != "group_limited_greedy") {
      throw InputError(UnknownName("topk_method", method, {"greedy", "group_limited_greedy"}));
    }
  }
  rule.groups = Count(json, "n_group", 1);
  rule.chosen_groups = CheckCount(Count(json, "topk_group", 1), "topk_group", rule.groups);
}

const char* ScoreName(RouterScore score) {
  switch (score) {
    case RouterScore::kSigmoid:
      return "sigmoid";
    case RouterScore::kRootOfSoftplus:
      return "sqrtsoftplus";
    case RouterScore::kSoftmax:
      break;
  }
  return "softmax";
}

RouterRule ReadRouter(const Json& json, const MoeFamily& moe) {
  RouterRule rule = moe.router;
  const char* score = ScoreName(rule.score);
  if (const auto stated = Find<std::string>(json, "scoring_func"); stated && *stated != score) {
    throw InputError("scoring_func '", *stated, "' is not supported; this family's is '", score,
                     "'");
  }
  if (!moe.renormalize_key.empty()) rule.renormalize = Flag(json, moe.renormalize_key);
  if (!moe.scale_key.empty()) rule.scale = Positive(json, moe.scale_key);
  if (!moe.least_sum_key.empty()) rule.least_sum = Get<double>(json, moe.least_sum_key);
  if (moe.has_groups) ReadGroups(json, rule);
  return rule;
}

int SharedWidth(const Json& json, const SharedExpert& shared) {
  if (shared.name.empty()) return 0;
  if (shared.count_key.empty()) return Count(json, shared.width_key);
  const int count = Find<int>(json, shared.count_key).value_or(0);
  if (count == 0) return 0;
  const int width = Count(json, shared.width_key);
  return CheckCount(count, shared.count_key, kMostSharedNeurons / width) * width;
}

}  // namespace

void ReadExperts(const Json& json, ModelConfig& config) {
  const MoeFamily& moe = config.family->moe;
  if (moe.layouts.empty()) return;
  config.experts = ExpertCount(json, moe);
  if (config.experts == 0) return;
  config.top_k = Count(json, moe.top_k_key);
  // transformers lets this spelling override a family's own.
  if (const int usual = Count(json, "num_experts_per_tok", config.top_k); usual != config.top_k) {
    throw InputError("'num_experts_per_tok' is ", usual, ", but '", moe.top_k_key, "' is ",
                     config.top_k);
  }
  if (config.top_k > config.experts) {
    throw InputError(moe.top_k_key, " ", config.top_k, " exceeds the ", config.experts, " experts");
  }
  config.expert_width = Count(json, moe.width_key);
  config.shared_width = SharedWidth(json, moe.shared);
  config.router = ReadRouter(json, moe);
  if (Given(json, moe.latent_key)) config.latent = Count(json, moe.latent_key);
  config.selection_bias = moe.selection_bias_key.empty() || Flag(json, moe.selection_bias_key);
  config.CheckRouterGroups(config.experts, config.router.group_top);
  for (int layer = 0; layer < config.layers; ++layer) {
    if (HasExperts(json, moe.layers, layer, config.layers)) config.moe_layers.push_back(layer);
    if (!moe.layouts[0].table.empty() && LayerEntry(json, "mlp_layer_types", layer, config.layers,
                                                    {"hash_moe", "moe"}) == "hash_moe") {
      config.table_layers.push_back(layer);
    }
  }
}

}  // namespace winnow
