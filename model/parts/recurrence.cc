#include "model/parts/recurrence.h"

namespace winnow {
namespace {

// The places in RecurrenceShape::Cache().
constexpr size_t kRecent = 0;
constexpr size_t kStates = 1;

// The most tokens of a sequence whose temporaries are held at once.
int64_t SpanTokens(const Runtime& runtime) { return runtime.on_device() ? 2'048 : 256; }

struct Recurrence {
  const RecurrenceShape& shape;
  const Convolution& convolution;
  const BlockCall& call;
  const AfterConvolution& finish;

  Tensor Channels(const Tensor& rows) const {
    return rows.narrow(1, shape.first_channel, shape.channels);
  }

  // `history` is [..., reach + length, channels]. Returns a row for each of the last `length`
  // tokens.
  Tensor Convolved(const Tensor& history) const {
    const int64_t length = history.size(-2) - shape.reach();
    const Tensor sum = history.narrow(-2, 0, length) * convolution.taps[0];
    for (int64_t tap = 1; tap < shape.kernel; ++tap)
      sum.addcmul_(history.narrow(-2, tap * shape.dilation, length), convolution.taps[tap]);
    if (convolution.bias.defined()) sum.add_(convolution.bias);
    return sum.view({-1, shape.channels});
  }

  Tensor Continued(const Tensor& narrow) const {
    const Tensor places = call.batch.ContinuedPlaces().rows;
    const Tensor rows = narrow.to(convolution.taps.scalar_type());
    const Tensor& recent = call.cache[kRecent];
    const Tensor history =
        at::cat({recent.index_select(0, places), Channels(rows).unsqueeze(1)}, 1);
    recent.index_copy_(0, places, history.slice(1, 1).to(recent.scalar_type()));
    const auto step = [&](const DeltaInputs& inputs) {
      const Tensor states = call.cache[kStates].index_select(0, places);
      Tensor reads = DeltaRuleStep(inputs, states);
      call.cache[kStates].index_copy_(0, places, states);
      return reads;
    };
    return finish(rows, Convolved(history), step).to(narrow.scalar_type());
  }

  Tensor Whole(const Tensor& narrow) const {
    const Batch& batch = call.batch;
    std::vector<Tensor> outputs;
    const std::vector<Tensor> sequences = narrow.split_with_sizes(batch.packing.lengths);
    for (size_t index = 0; index < sequences.size(); ++index) {
      Tensor recent = convolution.taps.new_zeros({shape.reach(), shape.channels});
      const Tensor state = convolution.taps.new_zeros(shape.state);
      const auto along = [&](const DeltaInputs& inputs) { return DeltaRuleAlong(inputs, state); };
      for (const Tensor& span : sequences[index].split(SpanTokens(call.runtime))) {
        const Tensor rows = span.to(convolution.taps.scalar_type());
        const Tensor history = at::cat({recent, Channels(rows)});
        outputs.push_back(finish(rows, Convolved(history), along).to(narrow.scalar_type()));
        recent = history.slice(0, span.size(0));
      }
      if (call.cache.empty()) continue;
      call.cache[kRecent][batch.rows[index]].copy_(recent);
      if (!shape.state.empty()) call.cache[kStates][batch.rows[index]].copy_(state);
    }
    return at::cat(outputs);
  }
};

}  // namespace

std::vector<CachedTensor> RecurrenceShape::Cache(at::ScalarType dtype) const {
  std::vector<CachedTensor> tensors = {{{reach(), channels}, dtype}};
  if (!state.empty()) tensors.push_back({state, AccumulationType(dtype)});
  return tensors;
}

int64_t RecurrenceShape::WorkspaceBytes(int64_t columns, const Runtime& runtime) const {
  const int64_t in_scan = state.empty() ? 0 : state[0] * (512 + 12 * (state[1] + state[2]));
  return SpanTokens(runtime) * 4 * (in_scan + columns + 3 * channels);
}

Convolution Convolution::Load(const LayerSource& source, const std::vector<ExpectedWeight>& weights,
                              const ExpectedWeight& bias) {
  const at::ScalarType type = AccumulationType(source.runtime.dtype);
  std::vector<Tensor> parts;
  parts.reserve(weights.size());
  for (const ExpectedWeight& weight : weights) parts.push_back(source.In(weight, type));
  return {at::cat(parts).squeeze(1).t().contiguous(), source.In(bias, type)};
}

Tensor RunRecurrence(const Tensor& rows, const RecurrenceShape& shape,
                     const Convolution& convolution, const BlockCall& call,
                     const AfterConvolution& finish) {
  const Recurrence recurrence{shape, convolution, call, finish};
  const int64_t split = call.batch.continued;
  return ForBothParts(
      call.batch, [&] { return recurrence.Continued(rows.slice(0, 0, split)); },
      [&] { return recurrence.Whole(rows.slice(0, split)); });
}

}  // namespace winnow
