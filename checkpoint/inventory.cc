#include "checkpoint/inventory.h"

#include <charconv>

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "checkpoint/family/expected_weights.h"
#include "checkpoint/family/tensor_roots.h"

namespace winnow {
namespace {

constexpr const char* kEachExpert = "experts.{e}.";

std::vector<std::string> NamesFrom(const Shards& shards, const std::string& prefix) {
  std::vector<std::string> names;
  for (auto at = shards.locations().lower_bound(prefix);
       at != shards.locations().end() && at->first.starts_with(prefix); ++at) {
    names.push_back(at->first);
  }
  return names;
}

class Auditor {
 public:
  Auditor(const ModelConfig& config, const Shards& shards) : config_(config), shards_(shards) {}

  Inventory Run() {
    found_.roots = FindRoots(config_, shards_);
    ChooseLayout();
    ExpectEnds();
    for (int layer = 0; layer < config_.layers; ++layer) {
      for (const ExpectedWeight& weight : TrunkWeights(config_, layer)) {
        ExpectFixed(found_.roots.InLayer(layer, weight.name), weight);
      }
      if (!config_.IsMoe(layer)) continue;
      if (!opaque_) {
        ExpectMoeBlock(layer);
        continue;
      }
      AtPlace("pruning the quantisation " + config_.quantization.name +
                  " takes a plain router and tensors for each expert",
              [&] { ExpectMoeBlock(layer); });
    }
    for (const auto& [name, file] : shards_.locations()) AccountFor(name);
    return std::move(found_);
  }

 private:
  // The one with the most of its names present, so that a missing tensor is reported by its name.
  void ChooseLayout() {
    if (config_.moe_layers.empty()) return;
    const MoeLayout* best = nullptr;
    int most = -1;
    for (const MoeLayout& layout : config_.family->moe.layouts) {
      found_.layout = &layout;
      const auto present = [&](const std::string& name) {
        const std::string stem(absl::StripSuffix(name, "weight"));
        return NamesFrom(shards_, found_.InBlock(config_.moe_layers[0], stem)).empty() ? 0 : 1;
      };
      int count = present(layout.router);
      for (const ExpertTensor& tensor : layout.tensors) count += present(tensor.name);
      count = 2 * count + (HasFusedShapes(layout) ? 1 : 0);
      if (count > most) std::tie(best, most) = std::pair(&layout, count);
    }
    found_.layout = best;
  }

  // This tells apart two layouts that have the same names, and of which one is transposed.
  bool HasFusedShapes(const MoeLayout& layout) const {
    return layout.fused() && std::ranges::all_of(layout.tensors, [&](const ExpertTensor& tensor) {
             const std::string name = found_.InBlock(config_.moe_layers[0], tensor.name);
             const std::vector<int64_t> shape =
                 ExpertShare(config_, tensor, config_.expert_width).shape();
             return shards_.Has(name) && shards_.Get(name).dim() > 0 &&
                    shards_.Get(name).sizes().slice(1).equals(shape);
           });
  }

  static std::vector<int64_t> IntegersShape(const Tensor& tensor) {
    if (tensor.scalar_type() != at::kLong && tensor.scalar_type() != at::kInt)
      throw InputError("it has type ", tensor.scalar_type(), ", and must be int64 or int32");
    return tensor.sizes().vec();
  }

  void Expect(const std::string& name, const ExpectedWeight& expected,
              const Quantization& quantization) {
    const StoredWeight stored = FindWeight(shards_, name, quantization);
    if (stored.empty()) {
      throw InputError(config_.path, ": calls for tensor ", name, ", which the weights lack",
                       expected.reason.empty() ? "" : " (" + expected.reason + ")",
                       WhyMissing(name, shards_));
    }
    const Path& file = shards_.FileOf(StoredName(name, stored.begin()->first)).path();
    const std::vector<int64_t> shape = AtPlace(file.string() + ": tensor " + name, [&] {
      return expected.kind == ExpectedWeight::kIntegers ? IntegersShape(shards_.Get(name))
                                                        : DecodedShape(stored, quantization);
    });
    if (shape != expected.shape()) {
      std::vector<std::string> keys;
      keys.reserve(expected.extents.size());
      for (const Extent& extent : expected.extents) keys.push_back(extent.keys);
      throw InputError(config_.path, ": disagrees with tensor ", name, " in ", file.filename(),
                       ": its shape is [", absl::StrJoin(shape, ", "),
                       "], but the config makes it [", absl::StrJoin(expected.shape(), ", "), "] (",
                       absl::StrJoin(keys, ", "), ")");
    }
    for (const auto& [ending, tensor] : stored) seen_.insert(StoredName(name, ending));
  }

  void ExpectFixed(const std::string& released, const ExpectedWeight& expected) {
    const std::string name = SavedName(released, *config_.family, shards_);
    if (name != released) found_.saved_names[released] = name;
    found_.fixed_parameters += expected.parameters();
    const bool is_matrix = expected.extents.size() == 2 && expected.kind == ExpectedWeight::kLoaded;
    if (!opaque_) Expect(name, expected, is_matrix ? config_.quantization : Quantization());
  }

  void ExpectEnds() {
    const TensorRoots& roots = found_.roots;
    const Extent hidden{config_.hidden, "hidden_size"};
    const Extent vocabulary{config_.vocabulary, "vocab_size"};
    const std::string head = roots.head + ".weight";
    const bool head_serves_both =
        config_.tied_head && shards_.Has(head) && !shards_.Has(roots.embedding());
    const std::string embedding = head_serves_both ? head : roots.embedding();
    if (FindWeight(shards_, embedding, config_.quantization).size() > 1)
      throw InputError(config_.path, ": winnow cannot read a quantised embedding, ", embedding);
    Expect(embedding, {.extents = {vocabulary, hidden}}, {});
    found_.fixed_parameters += vocabulary.size * hidden.size;
    for (const ExpectedWeight& weight : config_.ending.weights()) {
      ExpectFixed(roots.InDecoder(weight.name), weight);
      ending_.insert(SavedName(roots.InDecoder(weight.name), *config_.family, shards_));
    }
    const bool has_head = !FindWeight(shards_, head, config_.quantization).empty();
    if (!head_serves_both && (!config_.tied_head || has_head)) {
      ExpectFixed(head, {"", {vocabulary, hidden}, "tie_word_embeddings is false"});
    }
    if (config_.head_bias) {
      ExpectFixed(roots.head + ".bias",
                  {"", {vocabulary}, config_.family->head_bias_key + " is true"});
    }
  }

  void ExpectMoeBlock(int layer) {
    const MoeLayout& layout = *found_.layout;
    for (const ExpectedWeight& weight : RouterWeights(config_, layout, layer)) {
      const std::string name = found_.InBlock(layer, weight.name);
      const Quantization own = weight.name == layout.router ? config_.quantization : Quantization();
      Expect(name, weight, own);
      for (const auto& [ending, tensor] : FindWeight(shards_, name, own))
        found_.routed.insert(StoredName(name, ending));
      if (weight.kind == ExpectedWeight::kIntegers) found_.fixed_parameters += weight.parameters();
    }
    int stored = config_.experts;
    if (const auto slots = config_.compact_slots.find(layer);
        slots != config_.compact_slots.end()) {
      stored = *std::max_element(slots->second.begin(), slots->second.end()) + 1;
    }
    if (opaque_ && layout.fused()) throw InputError(config_.path, ": its experts are fused");
    if (!opaque_) ExpectExperts(layer, stored);
    ListExpertTensors(layer, stored);
  }

  void ExpectExperts(int layer, int stored) {
    const bool fused = found_.layout->fused();
    for (const ExpertTensor& tensor : found_.layout->tensors) {
      ExpectedWeight weight = ExpertShare(config_, tensor, config_.expert_width);
      if (fused)
        weight.extents.insert(weight.extents.begin(), {stored, config_.family->moe.count_keys[0]});
      for (int expert = 0; expert < (fused ? 1 : stored); ++expert) {
        Expect(found_.InBlock(layer, tensor.name, expert), weight, config_.quantization);
      }
    }
  }

  // Experts are renumbered by an export, so a config that treats one differently would be wrong.
  void ListExpertTensors(int layer, int stored) {
    const bool fused = found_.layout->fused();
    std::set<std::string>& names = found_.expert_tensors[layer];
    for (const ExpertTensor& tensor : found_.layout->tensors) {
      const std::string stem = fused ? tensor.name : kEachExpert;
      const std::string prefix = found_.InBlock(layer, stem);
      for (const std::string& name : NamesFrom(shards_, prefix)) {
        if (opaque_ || seen_.contains(name) || IsActivationScale(name, config_.quantization)) {
          names.insert(stem + name.substr(prefix.size()));
        }
      }
    }
    if (names.empty())
      throw InputError(config_.path, ": the weights have nothing under ",
                       found_.InBlock(layer, kEachExpert));
    for (const std::string& name : names) {
      const std::string first = found_.InBlock(layer, name);
      const Tensor& like = shards_.Get(first);
      if (fused && (like.dim() == 0 || like.size(0) != stored)) {
        throw InputError(shards_.FileOf(first).path(), ": tensor ", first, " of shape ",
                         like.sizes(), " has no part for each of ", stored, " experts");
      }
      for (int expert = 0; expert < (fused ? 1 : stored); ++expert) {
        const std::string own = found_.InBlock(layer, name, expert);
        if (!shards_.Has(own) || shards_.Get(own).sizes() != like.sizes() ||
            shards_.Get(own).dtype() != like.dtype()) {
          throw InputError(
              config_.path, ": the experts of a layer must be stored alike, and tensor ", own,
              shards_.Has(own) ? " differs in type or shape from " : " is missing beside ", first);
        }
        found_.routed.insert(own);
      }
    }
  }

  // Whether a tensor of this layer is in an MoE block, and no part of one of the trunk's modules
  // there, such as a shared expert.
  bool AmongRouted(const std::string& name, int layer) const {
    if (!config_.IsMoe(layer) || seen_.contains(name)) return false;
    const std::string router = found_.InBlock(layer, StoredName(found_.layout->router, "."));
    if (name.starts_with(router) && IsActivationScale(name, config_.quantization)) return false;
    if (found_.layout->block.empty()) return name.starts_with(found_.InBlock(layer, "experts."));
    if (!name.starts_with(found_.InBlock(layer, ""))) return false;
    return std::ranges::none_of(TrunkWeights(config_, layer), [&](const ExpectedWeight& weight) {
      return name.starts_with(
          found_.roots.InLayer(layer, std::string(absl::StripSuffix(weight.name, "weight"))));
    });
  }

  // transformers would load either of the two into one weight.
  void RefuseTwin(const std::string& name) const {
    for (const std::string& twin : OtherSpellings(name)) {
      if (!seen_.contains(twin)) continue;
      throw InputError(shards_.FileOf(name).path(), ": tensor ", name, " and tensor ", twin,
                       " stand for the same weight; remove one");
    }
  }

  void AccountFor(const std::string& name) {
    if (found_.routed.contains(name)) return;
    const std::string layers = found_.roots.layers();
    if (!name.starts_with(layers)) {
      RefuseTwin(name);
      if (name.starts_with("mtp") || name.find(".mtp") != std::string::npos) {
        found_.mtp.insert(name);
      } else if (!name.starts_with(found_.roots.head) && name != found_.roots.embedding() &&
                 !ending_.contains(name)) {
        found_.fixed_parameters += shards_.Get(name).numel();
      }
      return;
    }
    int layer = -1;
    std::from_chars(name.data() + layers.size(), name.data() + name.size(), layer);
    if (config_.family->mtp.numbered() && layer >= config_.layers &&
        layer < config_.layers + config_.mtp_layers) {
      found_.mtp.insert(name);
      return;
    }
    const bool harmless = seen_.contains(name) || opaque_ ||
                          IsActivationScale(name, config_.quantization) ||
                          name.ends_with("rotary_emb.inv_freq") || shards_.Get(name).numel() == 0;
    if (harmless && layer >= 0 && layer < config_.layers && !AmongRouted(name, layer)) return;
    throw InputError(
        config_.path, ": has no place for tensor ", name, " in ",
        shards_.FileOf(name).path().filename(), ": it describes a ", config_.model_type,
        " with num_hidden_layers ", config_.layers, " and ", config_.experts, " experts",
        config_.quantization.name.empty() ? "" : ", quantised by " + config_.quantization.name);
  }

  const ModelConfig& config_;
  const Shards& shards_;
  const bool opaque_ = config_.quantization.kind == Quantization::kOpaque;
  Inventory found_;
  std::set<std::string> seen_;
  std::set<std::string> ending_;  // the full names of the final norm and connection
};

}  // namespace

std::string Inventory::InBlock(int layer, const std::string& name, int stored_expert) const {
  return roots.InLayer(layer, layout->InLayer(name, stored_expert));
}

Inventory TakeInventory(const ModelConfig& config, const Shards& shards) {
  return Auditor(config, shards).Run();
}

StoredWeight FindWeight(const Shards& shards, const std::string& name,
                        const Quantization& quantization) {
  return CollectWeight(name, quantization, [&](const std::string& own) {
    return shards.Has(own) ? &shards.Get(own) : nullptr;
  });
}

}  // namespace winnow
