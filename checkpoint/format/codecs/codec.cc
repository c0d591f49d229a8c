#include "checkpoint/format/codecs/codec.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

namespace winnow {

StoredWeight WeightCodec::Resized(const Shape& decoded) const {
  const auto cut = [](Tensor tensor, at::IntArrayRef shape) {
    for (int64_t axis = 0; axis < tensor.dim(); ++axis) tensor = tensor.slice(axis, 0, shape[axis]);
    return tensor;
  };
  StoredWeight resized;
  for (const auto& [ending, shape] : ShapesFor(decoded)) {
    const Tensor kept = resized[ending] = cut(stored_.at(ending), shape);
    if (kept.sizes().equals(shape)) continue;
    const bool is_scale = absl::StrContains(ending, "scale");
    resized[ending] = at::zeros(shape).fill_(is_scale ? 1 : 0).to(kept.scalar_type());
    cut(resized[ending], kept.sizes()).copy_(kept);
  }
  return resized;
}

// LibTorch cannot index every 8-bit float, so those go as bytes.
StoredWeight WeightCodec::SelectRows(const Tensor& rows) const {
  Shape longer = DecodedShape();
  longer[0] *= 2;
  StoredWeight selected = stored_;
  for (const auto& [ending, shape] : ShapesFor(longer)) {
    Tensor& tensor = selected.at(ending);
    if (tensor.sizes().equals(shape)) continue;
    const at::ScalarType type = tensor.scalar_type();
    tensor = tensor.view(tensor.element_size() == 1 ? at::kByte : type).index_select(0, rows);
    tensor = tensor.view(type);
  }
  return selected;
}

bool HasEndings(const StoredWeight& stored, const std::vector<std::string>& required,
                const std::vector<std::string>& optional) {
  const auto has = [&](const std::string& ending) { return stored.contains(ending); };
  return std::ranges::all_of(required, has) &&
         std::ssize(stored) == std::ssize(required) + std::ranges::count_if(optional, has);
}

// Each of these scales multiplies, whatever its name says.
std::string ScaleEnding(const StoredWeight& stored, const std::string& codes) {
  for (const char* ending : {"_scale_inv", "_scale", ".scale"}) {
    if (HasEndings(stored, {codes, ending})) return ending;
  }
  return "";
}

bool IsPlainType(const Tensor& tensor) {
  const at::ScalarType type = tensor.scalar_type();
  return type == at::kFloat || type == at::kBFloat16 || type == at::kHalf;
}

std::string Described(const StoredWeight& stored) {
  std::vector<std::string> tensors;
  for (const auto& [ending, tensor] : stored) {
    const std::string name = ending.starts_with('.') ? ending.substr(1) : "weight" + ending;
    tensors.push_back(Concat(name, " ", tensor.scalar_type(), " ", tensor.sizes()));
  }
  return absl::StrJoin(tensors, ", ");
}

void RequireMultiple(int64_t size, const char* axis, int64_t multiple, const char* format) {
  if (size % multiple == 0) return;
  throw InputError(format, " cannot store a matrix of ", size, " ", axis,
                   "; it needs a multiple of ", multiple);
}

}  // namespace winnow
