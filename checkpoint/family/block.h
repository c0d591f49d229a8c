// A decoder layer is a list of blocks, such as attention and then a mixture of experts. Each takes
// an RMS norm of the residual stream, and adds what it computes to that stream. In a model with
// several streams, a connection stands between them and each block.
//
// A kind of block or connection is one file in model/blocks/. It reads its config keys, lists its
// weights, says what it caches and costs, and computes. It registers itself under a name that
// families use.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "checkpoint/family/expected_weight.h"
#include "checkpoint/family/family.h"
#include "io/json.h"
#include "ops/runtime.h"

namespace winnow {

struct BlockCall;
struct LayerSource;

// What a block is made from.
struct BlockSetting {
  const Json& json;           // the decoder's config, with the family's defaults filled in
  const ModelConfig& config;  // complete, except for ModelConfig::blocks
  int layer;
  std::string module;  // the family's BlockChoice::module
  std::string form;    // the family's BlockChoice::form
};

// One tensor that a block keeps for each sequence that is being generated.
struct CachedTensor {
  std::vector<int64_t> shape;
  at::ScalarType type;
};

// Upper estimates of the memory that a block takes beside its weights.
struct BlockMemory {
  int64_t token_numbers = 0;    // temporaries per token, as elements of the activations' type
  int64_t token_bytes = 0;      // further temporaries per token, whose type is fixed
  int64_t workspace_bytes = 0;  // temporaries that do not grow with the tokens
  int64_t derived_numbers = 0;  // elements that it computes from its weights at loading, and keeps
};

// A block with its weights loaded. It takes the normalised stream `x` [tokens, hidden], and returns
// what is to be added to the stream. If it has added its output to BlockCall::stream itself, it
// returns an undefined tensor.
using BlockFunction = std::function<Tensor(const Tensor& x, const BlockCall& call)>;

// The weights that a part of a layer has, with names relative to the layer.
class WeightList {
 public:
  // The names that are added get `module` and a dot in front, unless that is empty. `reason` tells
  // a user why the config calls for these weights, if one is missing.
  WeightList(const std::string& module, std::string reason);
  // Takes the setting's module, and gives the number of layers as the reason.
  explicit WeightList(const BlockSetting& setting);

  const std::vector<ExpectedWeight>& weights() const { return weights_; }

  // Adds a weight to weights(), and returns the entry by which Load() can ask for it.
  ExpectedWeight Expect(const std::string& name, std::vector<Extent> extents,
                        ExpectedWeight::Kind kind = ExpectedWeight::kLoaded);
  // Adds NAME.weight [out, in] to weights(). Unless `bias_key` is empty, it also adds NAME.bias
  // [out], and `bias_key` is the config key that calls for that bias.
  ExpectedLinear ExpectLinear(const std::string& name, const Extent& out, const Extent& in,
                              const std::string& bias_key = "");
  // Adds the weights of a part of this one.
  void Include(const WeightList& part);

 private:
  std::string prefix_;
  std::string reason_;
  std::vector<ExpectedWeight> weights_;
};

// One block of one layer, as the config describes it. A router and routed experts are not among its
// weights, since a plan changes those.
class Block : public WeightList {
 public:
  using Part = Block;
  using WeightList::WeightList;

  virtual ~Block() = default;

  // Whether a token's output depends on other tokens. If it does not, the block can take a long
  // sequence in slices.
  virtual bool mixes_tokens() const { return true; }
  // Whether a step of generation can be recorded as a CUDA graph. For that it must not wait for the
  // device, and running it twice must do no harm.
  virtual bool is_recordable() const { return true; }
  // Returns how many choices for each token the block takes over from an earlier layer's indexer.
  virtual int64_t reused_choices() const { return 0; }
  // Returns the tensors that the block caches for one sequence of up to `positions` tokens.
  virtual std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType /*dtype*/) const {
    return {};
  }
  // Returns upper estimates of the memory that the block takes beside its weights.
  virtual BlockMemory Memory(const Runtime& runtime) const = 0;
  // Returns the multiplications that mix one token with the `earlier` tokens before it, such as
  // those of attention. Products with weights are not counted.
  virtual int64_t MixingProducts(int64_t /*earlier*/) const { return 0; }
  // Loads the block's weights, and returns the function that runs it. That function must not
  // outlive the block.
  virtual BlockFunction Load(const LayerSource& source) const = 0;
  // A layer's last block may return a function that makes its input, as Router describes that, from
  // the normalised stream. The function of Load() is then given the result.
  virtual BlockFunction LoadInput(const LayerSource& /*source*/) const { return {}; }
};

// What a connection makes of the residual streams, [tokens, streams * hidden], for one block. After
// the block, stream j is the sum over i of mixing[i][j] * stream i, plus gains[j] * the output.
struct Tap {
  Tensor x;       // [tokens, hidden]: the block's input, before its norm
  Tensor gains;   // [tokens, streams]; undefined in a model's ending
  Tensor mixing;  // [tokens, streams, streams]; undefined if each stream stays as it is
};
using TapFunction = std::function<Tap(const Tensor& stream, const Runtime& runtime)>;

// What joins a block, or the output head, to several residual streams.
class Connection : public WeightList {
 public:
  using Part = Connection;
  using WeightList::WeightList;

  virtual ~Connection() = default;
  // Loads the weights. The function must not outlive the connection.
  virtual TapFunction Load(const LayerSource& source) const = 0;
};

// A LayerStep, as the config describes it.
struct NormedBlock {
  ExpectedWeight norm;
  std::shared_ptr<const Block> block;            // null in a model's ending
  std::shared_ptr<const Connection> connection;  // null in a model with one stream
  ExpectedWeight output_norm;

  // Returns the weights of all four.
  std::vector<ExpectedWeight> weights() const;
};

// Returns the registered makers of a Part, which is Block, Connection or Indexer.
template <typename Part>
auto& PartFactories() {
  static std::map<std::string, std::shared_ptr<const Part> (*)(const BlockSetting&)> factories;
  return factories;
}

// Registers the class T under `name`. T is constructed from a BlockSetting, and throws an
// InputError for a bad config value. It returns true, so that a file can register itself by
// initialising a constant.
template <typename T>
bool RegisterBlock(const std::string& name) {
  using Part = typename T::Part;
  const auto make = [](const BlockSetting& setting) -> std::shared_ptr<const Part> {
    return std::make_shared<T>(setting);
  };
  TORCH_CHECK(PartFactories<Part>().emplace(name, make).second, "two blocks are called ", name);
  return true;
}

// Makes the part that `choice` names, or returns null if it names none.
template <typename Part>
std::shared_ptr<const Part> MakePart(const BlockChoice& choice, const Json& json,
                                     const ModelConfig& config, int layer) {
  if (choice.name.empty()) return nullptr;
  TORCH_CHECK(PartFactories<Part>().contains(choice.name), "nothing is registered as ",
              choice.name);
  return PartFactories<Part>().at(choice.name)({json, config, layer, choice.module, choice.form});
}

// Returns the blocks of each decoder layer. `json` and `config` are as BlockSetting describes them.
std::vector<std::vector<NormedBlock>> ReadBlocks(const Json& json, const ModelConfig& config);
// Returns the family's Family::ending.
NormedBlock ReadEnding(const Json& json, const ModelConfig& config);

}  // namespace winnow
