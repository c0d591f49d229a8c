#include "checkpoint/plan/plan_file.h"

#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/checkpoint.h"
#include "io/hash.h"
#include "io/hash_cache.h"
#include "io/progress.h"

namespace winnow {
namespace {

// A plan says that it is of format 2 only if it needs that: for experts in the checkpoint's own
// format, an export of its own, or narrowed experts. So version 0.1.0 reads every other.
constexpr int kNewestFormat = 2;
constexpr int64_t kMostMebibytes = 16;
constexpr size_t kMostKeys = 10'000;  // an ordered document takes quadratic time in them
constexpr const char* kPlanKey = "winnow-plan";
constexpr const char* kStoredPart = "stored.";
constexpr const char* kOwnExportKey = "checkpoint_fingerprint";

std::string HashOf(const Json& plan) { return Sha256(SortedJson(plan).dump()); }

bool Narrows(const Plan& plan) {
  return std::ranges::any_of(plan.layers, [](const auto& layer) { return layer.second.width > 0; });
}

Json ShapeToJson(const ModelConfig& config) {
  return {{"layers", config.layers},
          {"experts", config.experts},
          {"hidden", config.hidden},
          {"expert_width", config.expert_width}};
}

std::string GroupKey(int layer, size_t group, const char* part) {
  return absl::StrCat("layers.", layer, ".groups.", group, ".", part);
}

std::string SharedKey(int layer, const ExpertPart& part) {
  return absl::StrCat("layers.", layer, ".shared.", part.name);
}

Json LayerToJson(int layer, const Plan& whole, FittedIn place, NamedTensors& tensors) {
  const LayerPlan& plan = whole.layers.at(layer);
  Json json = {{"layer", layer}};
  if (plan.width > 0) json["width"] = plan.width;
  json["groups"] = Json::array();
  Json weights = Json::array();
  bool blended = false;
  for (size_t group = 0; group < plan.experts.size(); ++group) {
    const PlannedExpert& expert = plan.experts[group];
    const std::vector<int> sources = SourcesOf(expert);
    json["groups"].push_back(sources);
    weights.push_back(std::vector<double>(sources.size(), 1));
    if (const auto* blend = std::get_if<Blend>(&expert)) {
      blended = true;
      weights.back() = blend->weights;
      if (blend->permutations.defined()) {
        tensors[GroupKey(layer, group, "permutations")] = blend->permutations;
      }
    } else if (const auto* fitted = std::get_if<Fitted>(&expert)) {
      if (place == FittedIn::kCheckpoint || place == FittedIn::kOwnExport) {
        json["in_checkpoint"].push_back(group);
        continue;
      }
      if (const StoredExpert* stored = whole.FindStored(layer, static_cast<int>(group))) {
        for (const auto& [name, tensor] : *stored) tensors[StoredKey(layer, group, name)] = tensor;
      }
      for (const ExpertPart& part : kExpertParts) {
        const Tensor& tensor = fitted->tensors.*part.tensor;
        if (tensor.defined()) tensors[GroupKey(layer, group, part.name)] = tensor;
      }
    }
  }
  if (blended) json["weights"] = weights;
  if (plan.slots != LayerPlan::FromExperts(plan.experts).slots) {
    for (const Slot& slot : plan.slots) json["slots"].push_back({slot.router_row, slot.expert});
  }
  if (plan.router.defined()) tensors[RouterKey(layer)] = plan.router;
  tensors.merge(SharedInPlan(layer, plan));
  return json;
}

size_t CountKeys(const SortedJson& json) {
  if (!json.is_structured()) return 0;
  size_t keys = json.is_object() ? json.size() : 0;
  for (const SortedJson& item : json) keys += CountKeys(item);
  return keys;
}

Json ReadWithinLimits(const Path& path) {
  const std::string text = ReadAtMost(path, kMostMebibytes);
  return AtPlace(path, [&] {
    if (const size_t keys = CountKeys(ParseJson<SortedJson>(text)); keys > kMostKeys) {
      throw InputError("has ", keys, " keys, and the limit is ", kMostKeys);
    }
    return ParseJson(text);
  });
}

// Undefined if there is no such tensor.
Tensor Take(NamedTensors& tensors, const std::string& name) {
  auto node = tensors.extract(name);
  return node.empty() ? Tensor() : node.mapped();
}

// All the tensors whose names have this prefix, under the rest of their names.
NamedTensors TakeAll(NamedTensors& tensors, const std::string& prefix) {
  NamedTensors taken;
  for (auto at = tensors.lower_bound(prefix); at != tensors.end() && at->first.starts_with(prefix);
       at = tensors.erase(at)) {
    taken[at->first.substr(prefix.size())] = at->second;
  }
  return taken;
}

PlannedExpert ReadGroup(const Json& json, int layer, size_t group, NamedTensors& tensors,
                        StoredBySource& stored) {
  const auto sources =
      As<std::vector<int>>(json["groups"][group], absl::StrCat("groups[", group, "]"));
  if (sources.empty()) return Blend();  // which validation refuses
  if (StoredExpert own = TakeAll(tensors, StoredKey(layer, group, "")); !own.empty()) {
    stored[sources[0]] = std::move(own);
    return Fitted{sources};
  }
  if (tensors.contains(GroupKey(layer, group, "up"))) {
    Fitted fitted{sources};
    for (const ExpertPart& part : kExpertParts)
      fitted.tensors.*part.tensor = Take(tensors, GroupKey(layer, group, part.name));
    return fitted;
  }
  const Tensor permutations = Take(tensors, GroupKey(layer, group, "permutations"));
  const bool weighted = !Member(json, "weights").is_null();
  if (sources.size() == 1 && !permutations.defined()) return Copy{sources[0]};
  return Blend{sources,
               weighted ? As<std::vector<double>>(json["weights"][group],
                                                  absl::StrCat("weights[", group, "]"))
                        : std::vector<double>(sources.size(), 1),
               permutations};
}

LayerPlan ReadLayer(const Json& json, int layer, NamedTensors& tensors, StoredBySource& stored) {
  const std::vector<std::string> known = {"layer",   "width", "groups",
                                          "weights", "slots", "in_checkpoint"};
  for (const auto& item : json.items()) {
    if (std::count(known.begin(), known.end(), item.key()) == 0) {
      throw InputError(UnknownName("key", item.key(), known));
    }
  }
  const size_t groups = ListMember(json, "groups").size();
  if (!Member(json, "weights").is_null() && ListMember(json, "weights").size() != groups) {
    throw InputError("has ", groups, " groups, but weights for ", json["weights"].size());
  }
  std::vector<PlannedExpert> experts;
  for (size_t group = 0; group < groups; ++group) {
    experts.push_back(ReadGroup(json, layer, group, tensors, stored));
  }
  LayerPlan plan = LayerPlan::FromExperts(std::move(experts));
  if (!Member(json, "slots").is_null()) {
    plan.slots.clear();
    for (const Json& slot : ListMember(json, "slots")) {
      const auto pair = As<std::vector<int>>(slot, "slots");
      if (pair.size() != 2) throw InputError("a slot is [router row, group], not ", Excerpt(slot));
      plan.slots.push_back({pair[0], pair[1]});
    }
  }
  plan.router = Take(tensors, RouterKey(layer));
  if (const std::optional<int> width = Find<int>(json, "width")) {
    if (*width < 1) throw InputError("'width' must be at least 1, not ", *width);
    plan.width = *width;
  }
  for (const ExpertPart& part : kExpertParts)
    plan.shared.*part.tensor = Take(tensors, SharedKey(layer, part));
  return plan;
}

// `beside` is opened when it is first needed.
void TakeFromCheckpoint(const Json& json, int layer, const Path& folder,
                        std::optional<Checkpoint>& beside, Plan& whole) {
  LayerPlan& plan = whole.layers.at(layer);
  const auto listed = Find<std::vector<int>>(json, "in_checkpoint").value_or(std::vector<int>());
  for (const int group : std::set(listed.begin(), listed.end())) {
    if (!beside) {
      AtPlace(
          "its fitted experts are in the checkpoint that it was written with, so it must stay in "
          "that folder",
          [&] { beside.emplace(folder); });
    }
    const auto slot = std::find_if(plan.slots.begin(), plan.slots.end(),
                                   [&](const Slot& one) { return one.expert == group; });
    if (slot == plan.slots.end() || group < 0 || group >= std::ssize(plan.experts) ||
        !beside->config().IsMoe(layer) ||
        beside->config().ExpertsIn(layer) != std::ssize(plan.slots)) {
      throw InputError("'in_checkpoint' names group ", group,
                       ", for which the checkpoint beside the plan has no expert");
    }
    const std::vector<int> sources = SourcesOf(plan.experts[group]);
    if (sources.empty()) continue;  // which validation refuses
    plan.experts[group] = Fitted{sources};
    whole.stored[layer][sources[0]] =
        beside->Stored(layer, static_cast<int>(slot - plan.slots.begin()));
  }
}

// Leaves `own` empty unless the plan names an export of its own.
void OpenOwnExport(const Json& json, const Path& folder, std::optional<Checkpoint>& own) {
  const auto fingerprint = Find<std::string>(json, kOwnExportKey);
  if (!fingerprint) return;
  const Path path = folder / kPlanExportFolder;
  AtPlace("its fitted experts cannot be read", [&] { own.emplace(path); });
  if (own->Fingerprint() != *fingerprint) {
    throw InputError("its fitted experts are in ", path,
                     ", whose files have changed since it was written");
  }
}

NamedTensors ReadTensors(const Json& json, const Path& folder) {
  const Json& stored = Member(json, "tensors");
  if (stored.is_null()) return {};
  const Path name = Get<std::string>(stored, "file");
  if (name.is_absolute() || std::count(name.begin(), name.end(), "..") > 0) {
    throw InputError("its tensors, ", name, ", must be named by a path within the plan's folder");
  }
  const Path path = folder / name;
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) throw InputError("its tensors, ", path, ", are missing");
  const auto hash = Find<std::string>(stored, "sha256");
  if (hash && *hash != RememberedSha256(path)) throw InputError(path, " belongs to another plan");
  return SafetensorsFile(path).tensors();
}

constexpr std::array<const char*, 6> kStructureKeys = {"mtp",     "format",      "shape",
                                                       "tensors", kOwnExportKey, "layers"};

std::vector<std::string> KnownKeys() {
  std::vector<std::string> known = {
      "method",      "keep",   "ratio",     "seed",         "model",   "model_fingerprint",
      "calibration", "winnow", "build",     "plugins",      "remarks", "choice",
      "losses",      "refit",  "narrowing", "mtp_agreement"};
  known.insert(known.end(), kStructureKeys.begin(), kStructureKeys.end());
  return known;
}

Json MtpToJson(const MtpPlan& plan) {
  if (plan.drop) return "drop";
  if (plan.experts.empty()) return {};
  Json json = {{"experts", plan.experts}};
  if (!plan.neurons.empty()) json["neurons"] = plan.neurons;
  if (!plan.shared_neurons.empty()) json["shared_neurons"] = plan.shared_neurons;
  return json;
}

MtpPlan ReadMtp(const Json& json) {
  if (json.is_null() || json == "drop") return {.drop = !json.is_null()};
  using List = std::vector<int>;
  MtpPlan plan{.experts = Get<List>(json, "experts"),
               .shared_neurons = Find<List>(json, "shared_neurons").value_or(List())};
  for (const Json& list : Member(json, "neurons"))
    plan.neurons.push_back(As<List>(list, "neurons"));
  return plan;
}

// What the file says of its making, unless it has evidently been edited since.
Json ReadProvenance(const Json& json, const Plan& plan, const Path& path) {
  for (const auto& item : json.items()) {
    // A repair's record is under its own name, and its plugin need not be loaded.
    if (!IsPlanKey(item.key()) && !item.value().contains("held_out_errors"))
      Warn(Concat(path, ": ignoring the ", UnknownName("key", item.key(), KnownKeys())));
  }
  int64_t experts = 0;
  for (const auto& [layer, layer_plan] : plan.layers) experts += std::ssize(layer_plan.experts);
  const auto keep = Find<int>(json, "keep");
  if (keep && *keep * std::ssize(plan.layers) != experts) return Json::object();
  Json provenance = json;
  for (const char* key : kStructureKeys) provenance.erase(key);
  return provenance;
}

}  // namespace

bool IsPlanKey(const std::string& key) { return std::ranges::count(KnownKeys(), key) > 0; }

std::string RouterKey(int layer) { return absl::StrCat("layers.", layer, ".router"); }

std::string StoredKey(int layer, size_t group, const std::string& name) {
  return GroupKey(layer, group, kStoredPart) + name;
}

NamedTensors SharedInPlan(int layer, const LayerPlan& plan) {
  NamedTensors tensors;
  for (const ExpertPart& part : kExpertParts) {
    if (const Tensor& tensor = plan.shared.*part.tensor; tensor.defined())
      tensors[SharedKey(layer, part)] = tensor.contiguous();
  }
  return tensors;
}

Metadata LongestExportMetadata() { return {{"format", "pt"}, {kPlanKey, HashOf({})}}; }

int64_t PlanTensorBytes(const Plan& plan, FittedIn place) {
  NamedTensors tensors;
  for (const auto& [layer, layer_plan] : plan.layers) LayerToJson(layer, plan, place, tensors);
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += static_cast<int64_t>(tensor.nbytes());
  return bytes;
}

Metadata WritePlan(const Plan& plan, const ModelConfig& config, const Path& folder,
                   FittedIn place) {
  NamedTensors tensors;
  std::vector<std::string> layers;
  for (const auto& [layer, layer_plan] : plan.layers) {
    layers.push_back("    " + DumpLine(LayerToJson(layer, plan, place, tensors)));
  }
  const bool has_stored = std::ranges::any_of(tensors, [](const auto& tensor) {
    return tensor.first.find(kStoredPart) != std::string::npos;
  });
  Json head = {{"format", has_stored || Narrows(plan) || place == FittedIn::kOwnExport ? 2 : 1}};
  head.update(plan.provenance);
  head["shape"] = ShapeToJson(config);
  if (Json mtp = MtpToJson(plan.mtp); !mtp.is_null()) head["mtp"] = std::move(mtp);
  if (!tensors.empty()) {
    if (place != FittedIn::kWrittenTensors)
      WriteSafetensors(folder / kPlanTensorsFile, tensors, {{"format", "pt"}});
    head["tensors"] = {{"file", kPlanTensorsFile},
                       {"sha256", RememberedSha256(folder / kPlanTensorsFile)}};
  }
  if (place == FittedIn::kOwnExport)
    head[kOwnExportKey] = Checkpoint(folder / kPlanExportFolder).Fingerprint();
  // A line for each key and each layer, so that people can read and edit it.
  std::string text = "{\n";
  for (const auto& [key, value] : head.items()) {
    text += absl::StrCat("  ", DumpLine(key), ": ", DumpLine(value), ",\n");
  }
  text += "  \"layers\": [\n" + absl::StrJoin(layers, ",\n") + "\n  ]\n}\n";
  WriteFileAtomically(folder / kPlanFile, text);
  if (place != FittedIn::kCheckpoint || !HasFitted(plan)) return {};
  return {{kPlanKey, HashOf(ParseJson(text))}};
}

void RequireOwnModel(const Plan& plan, const Checkpoint& checkpoint) {
  const auto own = Find<std::string>(plan.provenance, "model_fingerprint");
  if (own && HasFitted(plan) && *own != checkpoint.Fingerprint()) {
    throw InputError("its experts were computed for another model (fingerprint ",
                     own->substr(0, 12), ") than ", checkpoint.folder(), " (",
                     checkpoint.Fingerprint().substr(0, 12), ")");
  }
}

bool ComputesWeights(const Path& path) {
  const Json json = ReadWithinLimits(path);
  const auto computes = [](const Json& layer) {
    const auto merges = [](const Json& group) { return group.size() > 1; };
    return layer.contains("width") || layer.contains("in_checkpoint") ||
           std::ranges::any_of(ListMember(layer, "groups"), merges);
  };
  return AtPlace(path, [&] {
    return !Member(json, "tensors").is_null() || !Member(json, kOwnExportKey).is_null() ||
           std::ranges::any_of(ListMember(json, "layers"), computes);
  });
}

Plan ReadPlan(const Path& path, const ModelConfig& config) {
  const Json json = ReadWithinLimits(path);
  return AtPlace(path, [&] {
    CheckFormat(json, kNewestFormat);
    const Json& shape = Member(json, "shape");
    if (!shape.is_null() && SortedJson(shape) != SortedJson(ShapeToJson(config))) {
      throw InputError("is for a model of shape ", DumpLine(shape), ", and this one has ",
                       DumpLine(ShapeToJson(config)));
    }
    NamedTensors tensors = ReadTensors(json, path.parent_path());
    Plan plan;
    std::optional<Checkpoint> beside;
    OpenOwnExport(json, path.parent_path(), beside);
    const bool own_export = beside.has_value();
    for (const Json& entry : ListMember(json, "layers")) {
      const int layer = Get<int>(entry, "layer");
      if (plan.layers.contains(layer)) throw InputError("layer ", layer, " is listed twice");
      AtPlace(absl::StrCat("layer ", layer), [&] {
        plan.layers[layer] = ReadLayer(entry, layer, tensors, plan.stored[layer]);
        TakeFromCheckpoint(entry, layer, absolute(path).parent_path(), beside, plan);
      });
    }
    // An export of its own has the hash of the copy of the plan that lies in it.
    Json hashed = json;
    if (own_export) {
      hashed.erase(kOwnExportKey);
      hashed["format"] = Narrows(plan) ? 2 : 1;
    }
    if (beside && Metadata(beside->shards().files()[0].metadata())[kPlanKey] != HashOf(hashed)) {
      throw InputError(
          "its fitted experts are in the checkpoint that it was written with; the one beside it is "
          "another, or the plan has been edited");
    }
    if (plan.layers.empty()) throw InputError("'layers' is empty");
    if (!tensors.empty()) throw InputError("no group uses the tensor ", tensors.begin()->first);
    ValidatePlan(plan, config);
    plan.mtp = AtPlace("mtp", [&] { return ReadMtp(Member(json, "mtp")); });
    plan.provenance = ReadProvenance(json, plan, path);
    return plan;
  });
}

}  // namespace winnow
