// Gated DeltaNet (arXiv 2412.06464): a short causal convolution, the gated delta rule, and a gated
// norm. Its form is "by-part" if each part of its input has a projection of its own, and "by-head"
// if two projections give each key head's share of every part in turn. The form "by-part-sigmoid"
// gates its output by a sigmoid in place of SiLU.

#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "checkpoint/family/config_values.h"
#include "model/parts/recurrence.h"
#include "ops/norm.h"

namespace winnow {
namespace {

struct DeltaShape {
  int64_t key_heads;
  int64_t value_heads;
  int64_t key_dim;
  int64_t value_dim;
  int64_t kernel;  // of the convolution over the queries, keys and values

  int64_t keys() const { return key_heads * key_dim; }
  int64_t values() const { return value_heads * value_dim; }
  int64_t channels() const { return 2 * keys() + values(); }
  RecurrenceShape recurrence() const {
    return {channels(), kernel, {value_heads, key_dim, value_dim}};
  }
};

struct DeltaWeights {
  DeltaShape shape;
  Projection input;
  // int64: the columns of its output that are the queries, keys, values, output gates, betas and
  // time steps, in that order. Undefined if they come so.
  Tensor order;
  Convolution convolution;
  // The next three are in the accumulation type.
  Tensor rates;      // [value_heads]: the log decay per unit of time
  Tensor step_bias;  // [value_heads]
  Tensor gain;       // [value_dim]
  bool sigmoid_gate;
  Projection output;
};

// DeltaWeights::order for the form "by-head".
Tensor OrderByHead(const DeltaShape& shape) {
  const int64_t sharing = shape.value_heads / shape.key_heads;
  std::vector<Tensor> parts;
  const auto add = [&](int64_t begin, int64_t end, at::IntArrayRef sizes) {
    for (const Tensor& part :
         at::arange(begin, end).view({shape.key_heads, -1}).split_with_sizes(sizes, 1)) {
      parts.push_back(part.flatten());
    }
  };
  const int64_t first = shape.channels() + shape.values();
  add(0, first,
      {shape.key_dim, shape.key_dim, sharing * shape.value_dim, sharing * shape.value_dim});
  add(first, first + 2 * shape.value_heads, {sharing, sharing});
  return at::cat(parts);
}

Tensor RunDeltaNet(const DeltaWeights& weights, const Tensor& x, const BlockCall& call) {
  const DeltaShape& shape = weights.shape;
  Tensor projected = Project(x, weights.input, call.runtime);
  if (weights.order.defined())
    projected = projected.gather(1, weights.order.expand(projected.sizes()));
  const auto finish = [&](const Tensor& rows, const Tensor& convolved, const Scan& scan) {
    const std::vector<Tensor> parts = rows.split_with_sizes(
        {shape.channels(), shape.values(), shape.value_heads, shape.value_heads}, 1);
    const std::vector<Tensor> qkv =
        at::silu(convolved).split_with_sizes({shape.keys(), shape.keys(), shape.values()}, 1);
    const auto heads = [&](const Tensor& flat, double length) {
      return OfLength(flat.unflatten(1, {shape.key_heads, 1, -1}), length)
          .expand({-1, -1, shape.value_heads / shape.key_heads, -1})
          .flatten(1, 2);
    };
    const Tensor log_decay = at::softplus(parts[3] + weights.step_bias) * weights.rates;
    const Tensor reads = scan({heads(qkv[0], 1 / std::sqrt(shape.key_dim)), heads(qkv[1], 1),
                               qkv[2].unflatten(1, {shape.value_heads, -1}), log_decay.unsqueeze(2),
                               parts[2].sigmoid()});
    return RmsNormPlain(reads, weights.gain, call.config.norm_epsilon)
        .flatten(1)
        .mul_(weights.sigmoid_gate ? parts[1].sigmoid() : at::silu(parts[1]));
  };
  return Project(RunRecurrence(projected, shape.recurrence(), weights.convolution, call, finish),
                 weights.output, call.runtime);
}

DeltaShape ReadDeltaShape(const Json& json) {
  const DeltaShape shape{
      Count(json, "linear_num_key_heads", 16), Count(json, "linear_num_value_heads", 32),
      Count(json, "linear_key_head_dim", 128), Count(json, "linear_value_head_dim", 128),
      Count(json, "linear_conv_kernel_dim", 4)};
  if (shape.value_heads % shape.key_heads != 0) {
    throw InputError("linear_num_value_heads ", shape.value_heads,
                     " is not a multiple of linear_num_key_heads ", shape.key_heads);
  }
  return shape;
}

class DeltaNet : public Block {
 public:
  explicit DeltaNet(const BlockSetting& setting)
      : Block(setting.module, "its layer is of linear attention"),
        shape_(ReadDeltaShape(setting.json)),
        hidden_(setting.config.hidden),
        by_head_(setting.form == "by-head"),
        sigmoid_gate_(setting.form.ends_with("-sigmoid")) {
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads{shape_.value_heads, "linear_num_value_heads"};
    const Extent head{shape_.value_dim, "linear_value_head_dim"};
    const Extent values = heads * head;
    const Extent channels =
        Extent{2 * shape_.keys(), "2 x linear_num_key_heads x linear_key_head_dim"} + values;
    const auto input = [&](const std::string& parts, const Extent& out) {
      return ExpectLinear("in_proj_" + parts, out, hidden);
    };
    if (by_head_) {
      inputs_ = {input("qkvz", channels + values), input("ba", Extent::Fixed(2) * heads)};
    } else {
      inputs_ = {input("qkv", channels), input("z", values), input("b", heads), input("a", heads)};
    }
    convolution_ = Expect("conv1d.weight",
                          {channels, Extent::Fixed(1), {shape_.kernel, "linear_conv_kernel_dim"}});
    log_rates_ = Expect("A_log", {heads});
    step_bias_ = Expect("dt_bias", {heads});
    gain_ = Expect("norm.weight", {head});
    output_ = ExpectLinear("out_proj", hidden, values);
  }

  bool is_recordable() const override { return false; }

  std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType dtype) const override {
    return shape_.recurrence().Cache(dtype);
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    return {.token_numbers = 3 * hidden_ + 2 * shape_.channels() + 3 * shape_.values(),
            .workspace_bytes =
                shape_.recurrence().WorkspaceBytes(shape_.channels() + shape_.values(), runtime)};
  }

  BlockFunction Load(const LayerSource& source) const override {
    const at::ScalarType type = AccumulationType(source.runtime.dtype);
    return std::bind_front(
        RunDeltaNet,
        DeltaWeights{.shape = shape_,
                     .input = source.Joined(inputs_),
                     .order = by_head_ ? OrderByHead(shape_).to(source.runtime.device) : Tensor(),
                     .convolution = Convolution::Load(source, {convolution_}),
                     .rates = -source.In(log_rates_, type).exp(),
                     .step_bias = source.In(step_bias_, type),
                     .gain = source.In(gain_, type),
                     .sigmoid_gate = sigmoid_gate_,
                     .output = source.Joined({output_})});
  }

 private:
  const DeltaShape shape_;
  const int64_t hidden_;
  const bool by_head_;
  const bool sigmoid_gate_;

  std::vector<ExpectedLinear> inputs_;
  ExpectedWeight convolution_;
  ExpectedWeight log_rates_;
  ExpectedWeight step_bias_;
  ExpectedWeight gain_;
  ExpectedLinear output_;
};

const bool kDeltaNet = RegisterBlock<DeltaNet>("delta-net");

}  // namespace
}  // namespace winnow
