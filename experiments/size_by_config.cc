#include "experiments/size_by_config.h"

#include <fnmatch.h>

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "checkpoint/family/expected_weights.h"
#include "checkpoint/format/schemes/scheme.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// The names that a config may have for one module.
using Spellings = std::set<std::string>;

// A list of modules, whose entries are as Scheme::targets describes them.
class ModuleList {
 public:
  explicit ModuleList(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      if (entry.starts_with("re:")) {
        expressions_.push_back(AtPlace(entry, [&] { return Pattern::Python(entry.substr(3)); }));
      } else if (absl::StrContains(entry, '*')) {
        globs_.insert(globs_.end(), {entry, entry + ".*"});
      } else {
        parts_.insert(entry + ".");
      }
    }
  }

  bool Contains(const Spellings& module) const {
    return std::ranges::any_of(module, [&](const std::string& name) {
      const auto matches = [&](const Pattern& pattern) { return pattern.MatchesAt(name, 0); };
      const auto fits = [&](const std::string& glob) {
        return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
      };
      return HasPartsOf(name + ".") || std::ranges::any_of(expressions_, matches) ||
             std::ranges::any_of(globs_, fits);
    });
  }

 private:
  // `name` ends in a dot, as each of `parts_` does.
  bool HasPartsOf(const std::string& name) const {
    for (size_t begin = 0; begin < name.size(); begin = name.find('.', begin) + 1) {
      for (size_t end = name.find('.', begin); end != name.npos; end = name.find('.', end + 1)) {
        if (parts_.contains(name.substr(begin, end + 1 - begin))) return true;
      }
    }
    return false;
  }

  std::vector<Pattern> expressions_;
  std::vector<std::string> globs_;
  std::set<std::string> parts_;
};

// Gives the bytes of each weight.
class Weigher {
 public:
  explicit Weigher(const ModelConfig& config)
      : plain_(static_cast<int64_t>(at::elementSize(config.stated_type))),
        roots_(config.family->roots) {
    AtPlace(config.path.string() + ": quantization_config", [&] {
      for (const Scheme& scheme : SchemesOf(config.quantization))
        rules_.push_back({&scheme, ModuleList(scheme.targets), ModuleList(scheme.exempt)});
    });
  }

  int64_t Plain(int64_t parameters) const { return parameters * plain_; }

  int64_t OfHead(int64_t rows, int64_t columns) const {
    Spellings module;
    for (const TensorRoots& roots : roots_) module.insert(roots.head);
    return OfMatrix(module, rows, columns);
  }

  // Returns the bytes of the matrix of a linear map, whose `name` is relative to the layer.
  int64_t InLayer(int layer, const std::string& name, const std::vector<int64_t>& shape) const {
    Spellings module;
    for (const TensorRoots& roots : roots_)
      module.insert(roots.InLayer(layer, std::string(absl::StripSuffix(name, ".weight"))));
    return OfMatrix(module, shape[0], shape[1]);
  }

 private:
  struct Rule {
    const Scheme* scheme;
    ModuleList targets;
    ModuleList exempt;
  };

  int64_t OfMatrix(const Spellings& module, int64_t rows, int64_t columns) const {
    for (const Rule& rule : rules_) {
      if (rule.targets.Contains(module) && !rule.exempt.Contains(module))
        return rule.scheme->BytesOf(rows, columns);
    }
    return Plain(rows * columns);
  }

  const int64_t plain_;  // the bytes of an element that is not quantised
  const std::vector<TensorRoots> roots_;
  std::vector<Rule> rules_;
};

int64_t TrunkBytes(const ModelConfig& config, const Weigher& weigher, int layer) {
  int64_t bytes = 0;
  for (const ExpectedWeight& weight : TrunkWeights(config, layer)) {
    const bool is_linear = weight.kind == ExpectedWeight::kLoaded && weight.extents.size() == 2 &&
                           weight.name.ends_with(".weight");
    bytes += is_linear ? weigher.InLayer(layer, weight.name, weight.shape())
                       : weigher.Plain(weight.parameters());
  }
  return bytes;
}

// The first expert stands for all, since those of a layer must be stored alike.
int64_t EstimatedExpertBytes(const ModelConfig& config, const Weigher& weigher, int layer) {
  const MoeLayout& layout = config.family->moe.layouts[0];
  int64_t bytes = 0;
  for (const ExpertTensor& tensor : layout.tensors) {
    const ExpectedWeight weight = ExpertShare(config, tensor, config.expert_width);
    std::vector<int64_t> shape = weight.shape();
    if (tensor.transposed) std::ranges::reverse(shape);
    const std::string name = layout.InLayer(tensor.name, 0);
    bytes += shape.size() == 2 ? weigher.InLayer(layer, name, shape)
                               : weigher.Plain(weight.parameters());
  }
  return bytes;
}

}  // namespace

WeightSize SizeByConfig(const ModelConfig& config) {
  const WeightCounts counts = CountWeights(config);
  const Weigher weigher(config);
  const int64_t slots = config.experts * std::ssize(config.moe_layers);
  WeightSize size{counts.embedding + counts.trunks + counts.tables + slots * counts.expert};
  for (const int layer : config.moe_layers) {
    for (const auto& weight : RouterWeights(config, config.family->moe.layouts[0], layer))
      size.parameters += weight.kind == ExpectedWeight::kLoaded ? weight.parameters() : 0;
  }
  int64_t plain = size.parameters - slots * counts.expert;  // less the layers' trunks, below
  for (int layer = 0; layer < config.layers; ++layer) {
    for (const ExpectedWeight& weight : TrunkWeights(config, layer)) plain -= weight.parameters();
    size.bytes += TrunkBytes(config, weigher, layer);
    if (config.IsMoe(layer))
      size.expert_bytes += config.experts * EstimatedExpertBytes(config, weigher, layer);
  }
  size.bytes += weigher.Plain(plain) + size.expert_bytes;
  if (!config.tied_head) {
    size.parameters += counts.embedding;
    size.bytes += weigher.OfHead(config.vocabulary, config.hidden);
  }
  return size;
}

}  // namespace winnow
