// A model family is a row of data: its config keys, its tensor names and the parts that it uses.
// A key is empty where the family has no such setting.
#pragma once

#include <string>
#include <vector>

#include "io/json.h"
#include "ops/experts.h"

namespace winnow {

struct ModelConfig;

// A tensor of the checkpoint that holds parts of experts.
struct ExpertTensor {
  // The name, relative to the MoE block. If it contains "{e}", each expert has such a tensor.
  // Otherwise the tensor is fused: it holds all experts, along its first axis.
  std::string name;
  std::vector<Tensor Expert::*> holds;  // the parts of an expert in it, stacked by rows
  bool interleaved = false;             // whether the parts' rows alternate instead
  bool transposed = false;  // whether it is stored as [in, out], which a square shape cannot show
};

// Returns whether the ExpertTensor of this name holds all experts, and not just one.
inline bool IsFused(const std::string& name) { return name.find("{e}") == std::string::npos; }

// One way in which a family's MoE block is stored. All tensor names are relative to `block`.
struct MoeLayout {
  std::string block;  // the MoE block's name, relative to a layer; empty if it has none
  std::vector<ExpertTensor> tensors;
  std::string router = "gate.weight";  // [experts, hidden]
  std::string router_bias;             // [experts]; empty if there is none
  std::string selection_bias;          // [experts]; empty if there is none
  bool selection_bias_is_row = false;  // whether that bias is stored as [1, experts]
  std::string slot_scales;  // [experts], which multiply the gates; empty if there are none
  std::string table;  // [vocabulary, k]: each token's experts, in the layers of "hash_moe" type

  // Returns whether each of `tensors` holds all experts.
  bool fused() const { return IsFused(tensors[0].name); }
  // Returns the name of one of the block's tensors relative to the layer, with `expert` for "{e}".
  std::string InLayer(const std::string& name, int expert) const;
};

// The names of the matrices of a dense feed-forward block or a shared expert, relative to it.
struct NetworkNames {
  std::string gate = "gate_proj";  // empty if there is none; if it equals `up`, its rows come first
  std::string up = "up_proj";
  std::string down = "down_proj";
};

// A feed-forward block that every token of an MoE layer goes through.
struct SharedExpert {
  std::string name;  // relative to a layer; empty if there is none
  std::string width_key;
  std::string count_key;  // the key of the number of shared experts, which multiplies the width
  // The name, relative to a layer, of a [1, hidden] weight. The sigmoid of its product with the
  // input scales the output. Empty if there is none.
  std::string gate;
};

// Which layers have experts. Each rule is named after the config key that it starts from.
enum class MoeLayers {
  kAll,
  kDecoderSparseStep,
  kFirstKDenseReplace,
  kMlpLayerTypes,
  kMoeLayerInterval,
  kInterleaveMoeLayerStep
};

// A family's routed and shared experts: their config keys, their layouts and their router.
struct MoeFamily {
  std::vector<MoeLayout> layouts;
  std::vector<std::string> count_keys;  // every spelling of the number of experts
  std::string width_key = "moe_intermediate_size";
  std::string top_k_key = "num_experts_per_tok";
  RouterRule router;  // the defaults, which the config can override through the next four fields
  std::string renormalize_key;
  std::string scale_key;
  std::string least_sum_key;
  bool has_groups = false;  // whether n_group and topk_group apply, unless topk_method is greedy
  MoeLayers layers = MoeLayers::kAll;
  SharedExpert shared;
  bool expert_biases = false;
  std::string selection_bias_key;  // if not empty, there is a selection bias only if this is true
  // The key of the size of a narrower space that the experts work in, if the config gives one.
  std::string latent_key;
  // Whether the router and the experts each have a norm of their own before them, and the experts'
  // sum has one after it.
  bool own_norms = false;
};

// What an RMS norm of the queries, and one of the keys, is taken over.
enum class QkNormSpan { kNone, kEachHead, kAllHeads, kEachHeadWithoutGain };

// Names a registered kind of Block, Connection or Indexer.
struct BlockChoice {
  std::string name;    // empty for none
  std::string module;  // what the names of its weights begin with
  std::string form;    // chooses among its variations; see its file
};

// One block of a layer, with what stands before and after it. Names are relative to the layer.
struct LayerStep {
  BlockChoice block;
  std::string norm;         // the RMS norm of its input; empty if it takes the input as it is
  BlockChoice connection;   // joins it to several residual streams; none if there is one stream
  std::string output_norm;  // the RMS norm of its output; empty if there is none
};

// A second kind of token mixer, which some layers have in place of the family's usual one.
struct OtherMixer {
  BlockChoice block;       // its name is empty if the family has no second mixer
  std::string layer_type;  // what `layer_types` calls those layers
  // If the config has no `layer_types`, every n-th layer has the usual mixer and all others have
  // this one. The config gives n under `interval_key`, and `interval` is its default. If
  // that is 0, the config must have `layer_types`.
  std::string interval_key;
  int interval = 0;
};

// Which layers of softmax attention see only the nearer tokens.
enum class Reach {
  kSameInAll,  // every layer has the window of `window_key`, if the config gives one
  kWindows,    // those that `layer_types` names, or else every other one, have that window
  kChunks,     // some attend within chunks; the others have a temperature and no rotary positions
};

// Describes the first block of each of a family's layers, which mixes tokens.
struct AttentionFamily {
  BlockChoice mixer = {"attention", "self_attn"};
  OtherMixer other_mixer;
  BlockChoice indexer;  // chooses the keys that each token attends to
  Reach reach = Reach::kSameInAll;
  // The keys of the sizes of a head's two parts in latent attention: the part without rotary
  // positions, and the part with them.
  std::string plain_dim_key;
  std::string rotary_dim_key;
  QkNormSpan qk_norm = QkNormSpan::kNone;
  std::string qk_norm_key;  // if not empty, `qk_norm` applies only when this key is true
  std::string qkv_bias_key = "attention_bias";
  std::string output_bias_key = "attention_bias";
  std::string clip_key;  // bounds the queries, keys and values, after a norm over all heads
  std::string window_key;
  bool rotary = true;               // whether it has rotary positions
  std::string positions_key;        // if not empty, it has them only when this key is "rope"
  bool partial_rotary = false;      // whether the config may leave the end of each head unrotated
  bool interleaved_rotary = false;  // whether a rotary pair is two neighbours, not i and i + half
  std::string interleave_key;       // the config key that switches interleaved pairs on
  bool sinks = false;               // whether each head has a learned attention sink
  bool gated = false;       // whether each query head is followed by as many gates for its output
  bool value_norm = false;  // whether each value head is RMS-normalised, without a gain
  std::string keys_as_values_key;  // if this key is true, the keys' projection gives the values too
  // Whether the latents' norms in latent attention have the config's epsilon, and not 1e-6.
  bool latent_norms_follow_config = false;
  std::string output = "o_proj";
  std::string query_norm = "q_norm";
  std::string key_norm = "k_norm";
};

// Where a checkpoint has the decoder and its output head.
struct TensorRoots {
  std::string decoder = "model";  // empty if the decoder was saved on its own
  std::string head = "lm_head";
  std::string embedding_name = "embed_tokens.weight";  // relative to the decoder, as is the next
  std::string layers_name = "layers";

  // Returns the full name of a tensor whose `name` is relative to the decoder.
  std::string InDecoder(const std::string& name) const {
    return decoder.empty() ? name : decoder + "." + name;
  }
  std::string embedding() const { return InDecoder(embedding_name); }
  std::string layers() const { return InDecoder(layers_name + "."); }
  // Returns the full name of a layer's tensor, such as "model.layers.3.PART".
  std::string InLayer(int layer, const std::string& part) const {
    return layers() + std::to_string(layer) + "." + part;
  }
};

// How a family stores its block for multi-token prediction (MTP), which winnow opens as a small
// decoder of the same family: see checkpoint/mtp.h.
struct MtpFamily {
  // JSON: the keys in which that decoder's config differs. Empty if winnow cannot run the block.
  std::string config;
  // What its tensors' names begin with. If empty, it is stored as one more of the model's layers.
  std::string root;
  // Pairs of how a name goes on after `root`, and what stands in its place in the small decoder.
  // The first pair that fits counts.
  std::vector<std::pair<std::string, std::string>> names;
  bool blanks_first_token = false;  // whether vLLM gives it zeros for a sequence's first embedding

  bool numbered() const { return !config.empty() && root.empty(); }
};

// Returns a layer's two usual steps: the family's token mixer for that layer, and then a mixture of
// experts or a dense feed-forward block.
std::vector<LayerStep> UsualSteps(const Json& json, const ModelConfig& config, int layer);

// Everything that distinguishes one architecture from another, as data.
struct Family {
  std::vector<std::string> model_types;
  std::string defaults;  // JSON: what transformers assumes for keys that a config leaves out
  // If not null, it rewrites the decoder's config into the keys that the other fields name, and
  // throws an InputError for a setting that winnow would not honour. An export does not see this.
  void (*respell)(Json& json) = nullptr;
  // Whether "per_layer_config" maps a layer's number to keys that its blocks see in place of the
  // config's. They may change the heads and the rotary positions.
  bool per_layer = false;
  std::vector<LayerStep> (*steps)(const Json& json, const ModelConfig& config,
                                  int layer) = UsualSteps;
  // What turns the residual streams into the head's input. It has no block, and its names are
  // relative to the decoder.
  LayerStep ending = {.norm = "norm"};
  std::string streams_key;  // the number of residual streams, if there are several
  AttentionFamily attention;
  MoeFamily moe;  // has no layouts in a dense family
  Activation::Kind activation = Activation::kSilu;
  std::string activation_key = "hidden_act";
  std::string limit_key;  // gives Activation::limit
  NetworkNames network;
  std::string dense = "mlp";  // the name of a dense layer's feed-forward block
  std::string dense_width_key = "intermediate_size";
  std::string dense_bias_key;  // gives biases to that block and to a shared expert
  std::string head_bias_key;
  std::string logit_cap_key;
  std::string epsilon_key = "rms_norm_eps";
  // Whether the config has multipliers for the embedding, the attention scores, the residual and
  // the logits.
  bool multipliers = false;
  bool gains_from_one = false;  // whether a norm multiplies by 1 + its weight
  MtpFamily mtp;
  // Whether the first of `model_types` also has other towers, and the decoder in its text_config.
  bool multimodal = false;
  std::vector<TensorRoots> roots = {{}};  // where checkpoints have the decoder, the released first
  // Pairs of a part of a released tensor's name, and what transformers may save in its place.
  std::vector<std::pair<std::string, std::string>> saved_names;
};

// Adds rows to Families(). It returns true, so that a file in checkpoint/family/rows/ can register
// its own by initialising a constant.
bool RegisterFamilies(std::vector<Family> rows);
// Returns all the families that winnow supports, in the order of their names.
const std::vector<Family>& Families();

}  // namespace winnow
