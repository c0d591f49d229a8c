// The input is a whole GGUF file. It may be refused, and otherwise cutting it to its first and last
// experts must give a file of the promised size, which opens with that many.

#include <cstdlib>

#include "checkpoint/gguf/gguf_cut.h"
#include "fuzz/parts.h"
#include "io/error.h"

namespace winnow {
namespace {

void Cut(std::string_view contents) {
  std::optional<GgufModel> model;
  std::optional<GgufCut> cut;
  try {
    model.emplace(GgufModel::Open(WritePart("in.gguf", contents)));
    if (model->groups > 1 || model->top_k > 2) return;  // a plan is checked against these
    const std::vector<int> ends = {0, model->experts - 1};
    std::map<int, KeptSlots> kept;
    for (const int layer : model->moe_layers) kept[layer] = {ends, ends};
    cut.emplace(*model, kept, /*keep_split=*/false, "fuzz");
  } catch (const InputError&) {
    return;
  }
  const Path out = WritePart("out.gguf", "");
  cut->Write({out});
  const GgufModel again = GgufModel::Open(out);
  if (static_cast<int64_t>(file_size(out)) != cut->Bytes() || again.experts != 2 ||
      again.moe_layers != model->moe_layers) {
    std::abort();
  }
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  winnow::Cut({reinterpret_cast<const char*>(data), size});
  return 0;
}
