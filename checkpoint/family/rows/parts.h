// What the rows of several families have in common.
#pragma once

#include <functional>
#include <map>

#include "checkpoint/family/config_values.h"
#include "checkpoint/family/family.h"

namespace winnow {

// Returns the tensors of experts that each have their own three matrices. llm-compressor saves
// every family's experts under the default names.
std::vector<ExpertTensor> PerExpert(const NetworkNames& names = {});
// Returns the two tensors in which transformers holds all of a layer's experts.
std::vector<ExpertTensor> Fused(bool transposed = false);
// Returns the layouts PerExpert() and Fused(), in the block "mlp".
std::vector<MoeLayout> QwenLayouts(const std::string& selection_bias = "");
// Returns the layouts with w1, w3 and w2 and with PerExpert() in the block "block_sparse_moe", and
// then Fused() in "mlp".
std::vector<MoeLayout> MixtralLayouts(const std::string& selection_bias = "");

// Returns experts with a grouped sigmoid router, a selection bias and shared experts.
MoeFamily DeepSeekV3Moe(MoeLayers layers);
// Returns latent attention. Its rotary pairs are neighbours if `interleaved_rotary` is true, or if
// the config's `interleave_key` is.
AttentionFamily LatentAttention(bool interleaved_rotary, const std::string& interleave_key = "");
// Returns latent attention over the keys that a lightning indexer of this `form` chooses.
AttentionFamily IndexedLatentAttention(const std::string& form);
// Returns multi-token prediction as DeepSeek-V3 stores it, in one more layer.
MtpFamily DeepSeekMtp();
// Returns the row of DeepSeek-V3, which other families build on.
Family DeepSeekV3();

// The rest are for Family::respell.

// Sets the key `to` to the value of `from`, if the config gives that.
void CopyKey(Json& json, const std::string& from, const std::string& to);
// Replaces each entry of the list under `key` that is `from` by `to`, if there is such a list.
void RenameEntries(Json& json, const std::string& key, const std::string& from,
                   const std::string& to);
// Sets `key` to a list with entry(layer) for each layer, unless the config gives that key.
void FillLayers(Json& json, const std::string& key, const std::function<std::string(int)>& entry);
// Fills "mlp_layer_types", with `dense` dense layers first.
void FillDenseFirst(Json& json, int dense);
// Sets the keys of Kimi Delta Attention that "linear_attn_config" gives under other names.
void CopyDeltaKeys(Json& json);
// Returns a list with a word for each letter of the string under `key`.
Json SpelledOut(const Json& json, const std::string& key, const std::map<char, std::string>& words);
// Throws an InputError if the config gives `key` any value but `only`.
void RequireValue(const Json& json, const std::string& key, const Json& only);

}  // namespace winnow
