#include "ops/integer_matrix.h"

#include <ATen/ops/constant_pad_nd.h>

namespace winnow {
namespace {

// Eight codes fill a whole number of bytes, whatever their size.
constexpr int kRun = 8;

// Returns a contiguous matrix whose rows have been padded with zeros to a multiple of `multiple`.
Tensor WithWholeRuns(const Tensor& matrix, int64_t multiple) {
  const int64_t missing = (multiple - matrix.size(1) % multiple) % multiple;
  return (missing == 0 ? matrix : at::constant_pad_nd(matrix, {0, missing})).contiguous();
}

// The scale and the zero point of each group, as float32 [rows, groups, 1].
struct Steps {
  Tensor scales;
  Tensor zeros;

  // Returns the nearest codes to `values` [rows, groups, group size], as float32.
  Tensor Codes(const Tensor& values, int bits) const {
    return (values / scales).round_().add_(zeros).clamp_(0, (1 << bits) - 1);
  }
};

// A group of zeros has the scale 0, and a narrow type may round a small scale to that.
Tensor Storable(const Tensor& scales, at::ScalarType type) {
  const Tensor rounded = scales.to(type).to(at::kFloat);
  return rounded.masked_fill(rounded == 0, 1);
}

// Returns for each group the steps, among the candidates, that leave the least squared error.
Steps BestSteps(const std::vector<Steps>& candidates, const Tensor& values, int bits) {
  Steps best = candidates[0];
  Tensor least;
  for (const Steps& steps : candidates) {
    const Tensor rounded = steps.Codes(values, bits).sub_(steps.zeros).mul_(steps.scales);
    const Tensor error = rounded.sub_(values).square_().sum(2, /*keepdim=*/true);
    if (!least.defined()) least = error;
    const Tensor better = error < least;
    best = {steps.scales.where(better, best.scales), steps.zeros.where(better, best.zeros)};
    least = least.minimum(error);
  }
  return best;
}

// The usual scale puts the largest magnitude halfway between the last positive code and the last
// negative one. Values that were quantised before have it on one of those two, and keep their codes
// only under the scale that puts it there again. So each group takes the best of the three.
Steps SymmetricSteps(const Tensor& values, IntegerGrid grid, at::ScalarType type) {
  const Tensor largest = values.abs().amax(2, /*keepdim=*/true);
  const Tensor zeros = largest.new_full(largest.sizes(), grid.middle());
  const auto reaching = [&](double code) { return Steps{Storable(largest / code, type), zeros}; };
  const double middle = grid.middle();
  return BestSteps({reaching(middle - 0.5), reaching(middle - 1), reaching(middle)}, values,
                   grid.bits);
}

// The codes span each group's values, and 0. Values that were quantised before may have left a code
// at one end unused, so a span that is shorter by one is tried too.
Steps AsymmetricSteps(const Tensor& values, int bits, at::ScalarType type, int least_zero) {
  const int last = (1 << bits) - 1;
  const Tensor low = values.amin(2, /*keepdim=*/true).clamp_max_(0);
  const Tensor high = values.amax(2, /*keepdim=*/true).clamp_min_(0);
  const auto spanning = [&](int span) {
    const Tensor scales = Storable((high - low) / span, type);
    const Tensor zeros = (-low / scales).round_();
    return Steps{scales.where(zeros >= least_zero, Storable(high / (last - least_zero), type)),
                 zeros.clamp(least_zero, last)};
  };
  return BestSteps({spanning(last), spanning(last - 1)}, values, bits);
}

}  // namespace

Tensor IntegerGrid::GroupsInOrder(int64_t columns, at::Device device) const {
  return at::arange(columns, at::TensorOptions(device).dtype(at::kInt))
      .floor_divide(group_size == 0 ? columns : group_size);
}

Tensor UnpackCodes(const Tensor& words, int bits, int64_t count) {
  const Tensor bytes = words.contiguous().flatten().view(at::kByte).view({words.size(0), -1});
  const int run = 8 % bits == 0 ? 8 / bits : kRun;
  const int run_bytes = run * bits / 8;
  const Tensor runs = WithWholeRuns(bytes, run_bytes).unflatten(1, {-1, run_bytes});
  std::vector<Tensor> codes;
  for (int start = 0; start < run * bits; start += bits) {
    const int offset = start % 8;
    const Tensor code = runs.select(2, start / 8).bitwise_right_shift(offset);
    if (offset + bits > 8)
      code.bitwise_or_(runs.select(2, start / 8 + 1).bitwise_left_shift(8 - offset));
    codes.push_back(code.bitwise_and_((1 << bits) - 1));
  }
  return at::stack(codes, 2).flatten(1).slice(1, 0, count);
}

Tensor PackCodes(const Tensor& codes, int bits) {
  const Tensor runs = WithWholeRuns(codes, 32).unflatten(1, {-1, kRun});
  const Tensor bytes = runs.new_zeros({runs.size(0), runs.size(1), bits});
  for (int index = 0; index < kRun; ++index) {
    const Tensor code = runs.select(2, index);
    const int start = index * bits;
    const int offset = start % 8;
    bytes.select(2, start / 8).bitwise_or_(code.bitwise_left_shift(offset));
    if (offset + bits > 8)
      bytes.select(2, start / 8 + 1).bitwise_or_(code.bitwise_right_shift(8 - offset));
  }
  const int64_t words = IntegerGrid{bits, 0}.WordsFor(codes.size(1));
  return bytes.flatten(1).view(at::kInt).slice(1, 0, words).contiguous();
}

Tensor DecodeIntegers(const IntegerMatrix& matrix) {
  const Tensor& codes = matrix.codes;
  Tensor values = at::empty(codes.sizes(), codes.options().dtype(at::kFloat)).copy_(codes);
  const Tensor scales = matrix.scales.to(at::kFloat);
  const Tensor zeros = matrix.zeros.to(at::kFloat);
  const int64_t size = matrix.grid.group_size == 0 ? codes.size(1) : matrix.grid.group_size;
  if (!matrix.groups.defined() && codes.size(1) % size == 0) {
    values.unflatten(1, {-1, size}).sub_(zeros.unsqueeze(2)).mul_(scales.unsqueeze(2));
    return values;
  }
  const Tensor groups = matrix.groups.defined()
                            ? matrix.groups
                            : matrix.grid.GroupsInOrder(codes.size(1), codes.device());
  values.sub_(zeros.index_select(1, groups));
  return values.mul_(scales.index_select(1, groups));
}

IntegerMatrix EncodeIntegers(const Tensor& weight, IntegerGrid grid, const Tensor& groups,
                             at::ScalarType scale_type, ZeroPoints zero_points) {
  const int64_t columns = weight.size(1);
  const int64_t size = grid.group_size == 0 ? columns : std::min(grid.group_size, columns);
  const Tensor order = groups.defined() ? groups.argsort() : Tensor();
  const Tensor values =
      WithWholeRuns((order.defined() ? weight.index_select(1, order) : weight).to(at::kFloat), size)
          .unflatten(1, {-1, size});
  const Steps steps = zero_points == ZeroPoints::kMiddle
                          ? SymmetricSteps(values, grid, scale_type)
                          : AsymmetricSteps(values, grid.bits, scale_type,
                                            zero_points == ZeroPoints::kPositive ? 1 : 0);
  Tensor codes = steps.Codes(values, grid.bits).to(at::kByte).flatten(1).slice(1, 0, columns);
  if (order.defined()) codes = codes.index_select(1, order.argsort());
  return {grid, codes, steps.scales.squeeze(2).to(scale_type), steps.zeros.squeeze(2).to(at::kByte),
          groups};
}

IntegerMatrix PaddedIntegers(const IntegerMatrix& matrix, int64_t rows, int64_t columns) {
  const IntegerGrid grid = matrix.grid;
  const std::vector<int64_t> margins = {0, grid.GroupsIn(columns) - matrix.scales.size(1), 0,
                                        rows - matrix.scales.size(0)};
  const Tensor zeros = at::constant_pad_nd(matrix.zeros, margins, grid.middle());
  const Tensor groups = grid.GroupsInOrder(columns);
  if (matrix.groups.defined()) groups.slice(0, 0, matrix.groups.size(0)).copy_(matrix.groups);
  const Tensor codes = zeros.index_select(1, groups);
  codes.slice(0, 0, matrix.codes.size(0)).slice(1, 0, matrix.codes.size(1)).copy_(matrix.codes);
  return {grid, codes, at::constant_pad_nd(matrix.scales, margins, 1), zeros,
          matrix.groups.defined() ? groups : Tensor()};
}

}  // namespace winnow
