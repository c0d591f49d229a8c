#include "checkpoint/family/attention_config.h"

#include "checkpoint/family/config_values.h"

namespace winnow {
namespace {

void ReadHeads(const Json& json, const AttentionFamily& family, int hidden,
               AttentionConfig& config) {
  config.heads = Count(json, "num_attention_heads");
  if (!family.plain_dim_key.empty()) {
    config.kv_heads = config.heads;
    const bool absent = !config.rotary && Member(json, family.rotary_dim_key) == 0;
    config.head_dim = absent ? 0 : Count(json, family.rotary_dim_key);
    config.plain_dim = Count(json, family.plain_dim_key);
  } else {
    config.kv_heads = Count(json, "num_key_value_heads", config.heads);
    config.head_dim = Count(json, "head_dim", hidden / config.heads);
  }
  if (config.heads % config.kv_heads != 0) {
    throw InputError("num_attention_heads ", config.heads,
                     " is not a multiple of num_key_value_heads ", config.kv_heads);
  }
  if (config.rotary && config.head_dim % 2 != 0)
    throw InputError("head_dim ", config.head_dim, " is not even");
}

Tensor PairOrder(int64_t head_dim, int64_t pairs, bool interleaved) {
  if (!interleaved && 2 * pairs == head_dim) return {};
  const Tensor turned = at::arange(2 * pairs);
  return at::cat({interleaved ? turned.view({pairs, 2}).t() : turned.view({2, pairs}),
                  at::arange(2 * pairs, head_dim).view({2, head_dim / 2 - pairs})},
                 1)
      .flatten();
}

}  // namespace

AttentionConfig ReadAttention(const Json& json, const AttentionFamily& family, int hidden) {
  AttentionConfig config;
  config.rotary = family.rotary &&
                  (family.positions_key.empty() || Member(json, family.positions_key) == "rope");
  ReadHeads(json, family, hidden, config);
  if (!config.rotary) {
    config.rope.frequencies = at::empty({0}, at::kFloat);
    return config;
  }
  config.rope = ReadRope(json, config.head_dim, family.partial_rotary);
  config.pair_order = PairOrder(config.head_dim, config.rope.frequencies.numel(),
                                family.interleaved_rotary || Flag(json, family.interleave_key));
  return config;
}

}  // namespace winnow
