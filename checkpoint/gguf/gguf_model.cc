#include "checkpoint/gguf/gguf_model.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "io/json.h"
#include "io/lfs_pointer.h"

namespace winnow {
namespace {

constexpr int kMostExperts = 65'536;
constexpr int kMostLayers = 10'000;

constexpr std::array kOfExperts = {"ffn_gate_exps", "ffn_up_exps", "ffn_down_exps",
                                   "ffn_gate_up_exps"};
// Tensors with "exp" in their names that do not depend on the routed experts.
constexpr std::array kBesideExperts = {"ffn_norm_exps", "ffn_pre_exp_norm", "ffn_post_exp_norm"};

void CheckSplit(const std::vector<GgufPart>& parts) {
  std::set<std::string> names;
  for (size_t i = 0; i < parts.size(); ++i) {
    const GgufHeader& header = parts[i].header;
    AtPlace(parts[i].path, [&] {
      const GgufEntry* count = header.Find("split.count");
      const GgufEntry* number = header.Find("split.no");
      const int64_t files = std::max<int64_t>(1, count == nullptr ? 1 : count->Count());
      const int64_t index = number == nullptr ? 0 : number->Count();
      if (files != std::ssize(parts) || index != static_cast<int64_t>(i)) {
        throw InputError("says that it is file ", index + 1, " of ", files,
                         ", and by its name it is file ", i + 1, " of ", parts.size(),
                         "; split files are named as in NAME-00001-of-00003.gguf");
      }
      for (const GgufTensor& tensor : header.tensors) {
        if (!names.insert(tensor.name).second)
          throw InputError("has the tensor ", Excerpt(tensor.name), ", as an earlier file has");
      }
    });
  }
  AtPlace(parts[0].path, [&] {
    const GgufEntry* total = parts[0].header.Find("split.tensors.count");
    if (total != nullptr && total->Count() != std::ssize(names))
      throw InputError("promises ", total->Count(), " tensors, and its files have ", names.size());
  });
}

void ReadShape(GgufModel& model) {
  const GgufHeader& header = model.parts[0].header;
  const GgufEntry* architecture = header.Find("general.architecture");
  if (architecture == nullptr) throw InputError("'general.architecture' is missing");
  model.architecture = architecture->Text();
  const auto count = [&](const char* name, int most = INT32_MAX) {
    const GgufEntry* entry = header.Find(model.Key(name));
    const int value = entry == nullptr ? 0 : static_cast<int>(entry->Count());
    if (value > most)
      throw InputError(Excerpt(entry->key), " is ", value, ", and the limit is ", most);
    return value;
  };
  model.experts = count("expert_count", kMostExperts);
  if (model.experts == 0)
    throw InputError("has no experts: ", Excerpt(model.Key("expert_count")), " is missing or 0");
  const int blocks = count("block_count", kMostLayers);
  model.mtp_layers = count("nextn_predict_layers", blocks);
  model.layers = blocks - model.mtp_layers;
  model.hidden = count("embedding_length");
  model.top_k = std::max(1, count("expert_used_count", model.experts));
  model.groups = std::max(1, count("expert_group_count", model.experts));
  model.chosen_groups = std::max(1, count("expert_group_used_count", model.groups));
  if (model.experts % model.groups != 0)
    throw InputError("its ", model.experts, " experts do not divide into ", model.groups,
                     " groups");
}

// Adds the tensor's role to those of its layer.
void AddToModel(const GgufTensor& tensor, GgufModel& model,
                std::map<int, std::set<GgufRole>>& roles) {
  const GgufPlace place = PlaceOfTensor(tensor.name);
  if (place.layer >= model.layers + model.mtp_layers)
    throw InputError("is beyond the model's ", model.layers + model.mtp_layers, " layers");
  if (place.role == GgufRole::kOther || place.layer >= model.layers) return;
  if (tensor.shape.back() != model.experts) {
    throw InputError("has ", tensor.shape.back(), " as its last size, and the model has ",
                     model.experts, " experts");
  }
  GgufTensor one = tensor;
  one.shape.back() = 1;
  one.Bytes();  // which throws if experts share a block
  roles[place.layer].insert(place.role);
  if (absl::EndsWith(tensor.name, "ffn_down_exps.weight"))
    model.expert_width = static_cast<int>(std::min<int64_t>(tensor.shape[0], INT32_MAX));
}

}  // namespace

std::vector<Path> GgufFilesOf(const Path& path) {
  const std::string name = path;
  constexpr size_t kTail = std::string_view("-00001-of-00003.gguf").size();
  const std::string stem = name.substr(0, name.size() - std::min(kTail, name.size()));
  int count = 0;
  if (name.size() < kTail || !absl::SimpleAtoi(name.substr(name.size() - 10, 5), &count))
    return {path};
  std::vector<Path> files;
  for (int number = 1; number <= count; ++number)
    files.emplace_back(absl::StrFormat("%s-%05d-of-%05d.gguf", stem, number, count));
  return std::ranges::count(files, path) > 0 ? files : std::vector{path};
}

GgufPlace PlaceOfTensor(const std::string& name) {
  const std::vector<std::string> words = absl::StrSplit(name, '.');
  GgufPlace place;
  if (words.size() < 3 || words[0] != "blk" || !absl::SimpleAtoi(words[1], &place.layer) ||
      place.layer < 0)
    return {};
  const std::string& kind = words[2];
  if (std::ranges::count(kOfExperts, kind) > 0) {
    place.role = GgufRole::kExperts;
  } else if (kind.starts_with("exp_probs_b") ||
             (kind == "ffn_gate_inp" && words.back() != "scale")) {
    place.role = GgufRole::kRouter;  // Gemma 4's scale is of the router's input
  } else if (kind.ends_with("tid2eid") || kind.starts_with("ffn_router_") ||
             (absl::StrContains(kind, "exp") && !kind.ends_with("shexp") &&
              std::ranges::count(kBesideExperts, kind) == 0)) {
    throw InputError("depends on the experts in a way that winnow cannot cut");
  }
  return place;
}

GgufModel GgufModel::Open(const Path& path) {
  std::vector<GgufPart> parts;
  for (const Path& file : GgufFilesOf(path)) {
    const MappedFile mapped(file);
    const std::string_view bytes(mapped.bytes().data(), mapped.bytes().size());
    RefuseLfsPointer(file, bytes);
    parts.push_back({file, AtPlace(file, [&] { return ParseGguf(bytes); })});
  }
  return GgufModel(std::move(parts));
}

GgufModel::GgufModel(std::vector<GgufPart> given) : parts(std::move(given)) {
  CheckSplit(parts);
  AtPlace(parts[0].path, [&] { ReadShape(*this); });
  std::map<int, std::set<GgufRole>> roles;
  for (const GgufPart& part : parts) {
    for (const GgufTensor& tensor : part.header.tensors)
      AtPlace(Concat(part.path, ": tensor ", Excerpt(tensor.name)),
              [&] { AddToModel(tensor, *this, roles); });
  }
  for (const auto& [layer, own] : roles) {
    if (own.size() < 2) {
      throw InputError(parts[0].path, ": layer ", layer, " lacks ",
                       own.contains(GgufRole::kRouter)
                           ? "its stacked experts, as old files do; convert the model again"
                           : "a router");
    }
    moe_layers.push_back(layer);
  }
  if (expert_width == 0)
    throw InputError(parts[0].path, ": no layer has the tensor ffn_down_exps.weight");
}

}  // namespace winnow
