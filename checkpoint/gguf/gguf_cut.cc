#include "checkpoint/gguf/gguf_cut.h"

#include <algorithm>
#include <array>
#include <deque>

#include "io/atomic_output.h"
#include "io/error.h"
#include "io/progress.h"

namespace winnow {
namespace {

// Keys that describe or identify the uncut weights.
constexpr std::array kOutdated = {"general.size_label", "general.parameter_count", "general.uuid",
                                  "winnow.method"};

void DropMultiTokenPrediction(const GgufModel& model, GgufHeader& header) {
  header.Find(model.Key("block_count"))->SetCount(model.layers);
  header.Find(model.Key("nextn_predict_layers"))->SetCount(0);
  for (GgufEntry& entry : header.metadata) {
    // The sections of a rotary embedding are a list too, but never one for each layer.
    const bool by_layer = entry.key.starts_with(model.Key("")) &&
                          !entry.key.ends_with("sections") &&
                          entry.NumbersInList() == model.layers + model.mtp_layers;
    if (by_layer) entry.CutList(model.layers);
  }
}

void ReviseMetadata(const GgufModel& model, int64_t slots, bool keep_split,
                    const std::string& method, GgufHeader& header) {
  header.Find(model.Key("expert_count"))->SetCount(slots);
  if (model.mtp_layers > 0) DropMultiTokenPrediction(model, header);
  std::erase_if(header.metadata, [&](const GgufEntry& entry) {
    return std::ranges::count(kOutdated, entry.key) > 0 ||
           (!keep_split && entry.key.starts_with("split."));
  });
  header.metadata.push_back(GgufEntry::OfText("winnow.method", method));
}

}  // namespace

GgufCut::GgufCut(const GgufModel& model, const std::map<int, KeptSlots>& kept, bool keep_split,
                 const std::string& method) {
  int64_t tensors = 0;
  for (const GgufPart& part : model.parts) {
    if (keep_split || outputs_.empty()) outputs_.push_back({{part.header.metadata}});
    for (const GgufTensor& tensor : part.header.tensors) {
      const GgufPlace place = PlaceOfTensor(tensor.name);
      if (place.layer >= model.layers) continue;
      ++tensors;
      GgufTensor& cut = outputs_.back().header.tensors.emplace_back(tensor);
      std::vector<Piece>& pieces = outputs_.back().sources.emplace_back(Source{part.path}).pieces;
      if (place.role == GgufRole::kOther) {
        pieces = {{tensor.offset, tensor.Bytes()}};
        continue;
      }
      const KeptSlots& slots = kept.at(place.layer);
      const int64_t each = tensor.Bytes() / model.experts;
      for (const int index : place.role == GgufRole::kRouter ? slots.router_rows : slots.experts)
        pieces.push_back({tensor.offset + index * each, each});
      cut.shape.back() = std::ssize(pieces);
    }
  }
  ReviseMetadata(model, std::ssize(kept.begin()->second.experts), keep_split, method,
                 outputs_[0].header);
  for (Output& output : outputs_) {
    if (GgufEntry* total = output.header.Find("split.tensors.count")) total->SetCount(tensors);
  }
}

int64_t GgufCut::Bytes() const {
  int64_t bytes = 0;
  for (const Output& output : outputs_) {
    const int64_t alignment = output.header.Alignment();
    bytes += std::ssize(SerializeGguf(output.header));
    for (const GgufTensor& tensor : output.header.tensors)
      bytes += tensor.Bytes() + PaddingAfter(tensor.Bytes(), alignment);
  }
  return bytes;
}

void GgufCut::Write(const std::vector<Path>& paths) const {
  Progress progress("cutting the experts", Bytes());
  std::deque<AtomicFile> files;
  for (const Output& output : outputs_) {
    AtomicFile& file = files.emplace_back(paths.at(files.size()));
    int64_t written = 0;
    const auto write = [&](std::string_view bytes) {
      file.Write(bytes);
      written += std::ssize(bytes);
      progress.Advance(std::ssize(bytes));
    };
    write(SerializeGguf(output.header));
    const int64_t alignment = output.header.Alignment();
    for (const auto& [path, pieces] : output.sources) {
      for (const Piece& piece : pieces) {
        const int64_t end = written + piece.bytes;
        StreamFile(path, write, piece.offset, piece.bytes);
        if (written != end) throw InputError(path, ": has been cut short since it was opened");
      }
      write(std::string(PaddingAfter(written, alignment), '\0'));
    }
  }
  for (; !files.empty(); files.pop_back()) files.back().Commit();
}

}  // namespace winnow
