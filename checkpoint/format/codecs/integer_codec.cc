#include "checkpoint/format/codecs/integer_codec.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "ops/upload.h"

namespace winnow {

void IntegerCodec::Fit(Schemes schemes, const char* format) {
  format_ = format;
  const bool only = std::ranges::count(schemes, Scheme::kIntegers, &Scheme::numbers) == 1;
  const Tensor index = GroupIndex();
  const bool typed = IsPlainType(scales()) && (!index.defined() || index.scalar_type() == at::kInt);
  std::vector<std::string> stated;
  for (const Scheme& scheme : schemes) {
    if (scheme.numbers != Scheme::kIntegers) continue;
    scheme_ = &scheme;
    stated.push_back(absl::StrCat(scheme.bits, " bits ",
                                  scheme.block_columns == 0
                                      ? "by row"
                                      : absl::StrCat("in groups of ", scheme.block_columns)));
    shape_ = SuggestedShape(only).value_or(Shape{0, 0});
    if (!typed || std::min(shape_[0], shape_[1]) < 1 || shape_[0] % RowMultiple() != 0) continue;
    const Shapes wanted = AllShapes(shape_[0], shape_[1]);
    const auto fits = [&](const auto& own) { return own.second.sizes() == wanted.at(own.first); };
    if (std::ranges::all_of(stored_, fits)) return;
  }
  throw InputError("it is stored as ", Described(stored_), ", which is not a matrix in ", format,
                   " as the config describes that (",
                   stated.empty() ? "it states no integers" : absl::StrJoin(stated, ", or "), ")");
}

Shapes IntegerCodec::ShapesFor(const Shape& decoded) const {
  RequireMultiple(decoded[0], "rows", RowMultiple(), format_);
  Shapes shapes = AllShapes(decoded[0], decoded[1]);
  std::erase_if(shapes, [&](const auto& shape) { return !stored_.contains(shape.first); });
  return shapes;
}

// The columns keep their groups, which a serving engine wants to be the same in the matrices that
// it joins. Where cutting has left the groups uneven, neighbours form new ones.
StoredWeight IntegerCodec::Encode(const Tensor& weight) const {
  Tensor groups = GroupIndex();
  if (groups.defined() && !groups.msort().equal(grid().GroupsInOrder(shape_[1]))) groups = Tensor();
  return Pack(EncodeIntegers(weight, grid(), groups, scales().scalar_type(), AllowedZeros()));
}

StoredWeight IntegerCodec::Resized(const Shape& decoded) const {
  if (decoded[0] <= shape_[0] && decoded[1] <= shape_[1]) return WeightCodec::Resized(decoded);
  RequireMultiple(decoded[0], "rows", RowMultiple(), format_);
  return Pack(PaddedIntegers(Unpack(at::kCPU), decoded[0], decoded[1]));
}

StoredWeight IntegerCodec::SelectRows(const Tensor& rows) const {
  RequireMultiple(rows.size(0), "rows", RowMultiple(), format_);
  IntegerMatrix matrix = Unpack(at::kCPU);
  for (Tensor* tensor : {&matrix.codes, &matrix.scales, &matrix.zeros})
    *tensor = tensor->index_select(0, rows);
  return Pack(matrix);
}

Tensor IntegerCodec::CheckedGroups(at::Device device) const {
  const Tensor index = GroupIndex();
  if (!index.defined() || index.equal(grid().GroupsInOrder(shape_[1]))) return {};
  const auto least = index.min().item<int64_t>();
  const auto most = index.max().item<int64_t>();
  if (const int64_t groups = grid().GroupsIn(shape_[1]); least < 0 || most >= groups) {
    throw InputError("its g_idx names group ", least < 0 ? least : most,
                     ", and its scales are for ", groups, " groups");
  }
  return Uploaded(index, device);
}

bool IntegerCodec::HasWords(const std::string& ending) const {
  const Tensor& words = stored_.at(ending);
  return words.scalar_type() == at::kInt && words.dim() == 2;
}

}  // namespace winnow
