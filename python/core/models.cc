// Opening a model, and the work that is done on one.

#include "commands/compression_steps.h"
#include "commands/in_memory/operations.h"
#include "python/core/bindings.h"
#include "python/core/data.h"

namespace winnow::python {

// clang-format off
WINNOW_RECORD(CompressRequest, "_requests", "CompressRequest", visit("method", record.method);
  visit("ratio", record.ratio); visit("size", record.size); visit("keep", record.keep);
  visit("statistics_files", record.statistics); visit("statistics", record.held_statistics);
  visit("weights", record.weights); visit("repair", record.refit););
WINNOW_RECORD(GenerateRequest, "_requests", "GenerateRequest", visit("prompts", record.prompts);
  visit("samples", record.samples); visit("max_new_tokens", record.options.max_new_tokens);
  visit("temperature", record.options.sampling.temperature);
  visit("top_p", record.options.sampling.top_p); visit("top_k", record.options.sampling.top_k);
  visit("batch", record.options.batch); visit("ignore_stop", record.options.ignore_stop););
WINNOW_RECORD(ScoreRequest, "_requests", "ScoreRequest", visit("data", record.data);
  visit("samples", record.samples); visit("max_length", record.max_length);
  visit("no_prompt", record.no_prompt); visit("per_token", record.per_token););
// clang-format on

namespace {

OpenModel Load(const std::string& name, const Settings& settings, const Path& scratch) {
  return {name, settings, scratch};
}
OpenModel WithPlanFile(const OpenModel& model, const Path& plan) {
  return model.WithPlanFile(plan);
}
void SaveModel(const OpenModel& model, const Path& folder, bool compact) {
  model.Save(folder, compact ? Layout::kCompact : Layout::kStock);
}
std::string FingerprintOfModel(const OpenModel& model) { return model.Fingerprint(); }
void SavePlanOf(const OpenModel& model, const Path& folder) { model.SavePlan(folder); }

OpenModel Compress(const OpenModel& model, const CompressRequest& request,
                   const std::vector<SourceSpec>& data, uint64_t seed) {
  return CompressInMemory(
      model, request, data, seed,
      Concat("It was made with winnow's Python module, with the seed ", seed, ".\n"));
}

std::tuple<Json, NamedTensors, NamedTensors> Score(const OpenModel& model,
                                                   const std::optional<OpenModel>& reference,
                                                   const ScoreRequest& request, uint64_t seed) {
  HeldScores scores = ScoreInMemory(model, reference ? &*reference : nullptr, request, seed);
  return {std::move(scores.summary), std::move(scores.rows), std::move(scores.per_token)};
}

std::pair<Tensor, Tensor> Continuations(const OpenModel& model,
                                        const std::vector<std::pair<Tokens, Tokens>>& pairs) {
  const EndingScores scores = ScoreContinuations(model, pairs);
  return {scores.log_likelihoods, scores.greedy};
}

// By layer, the checkpoint's experts that each of the model's own is made from.
std::map<int, std::vector<std::vector<int>>> GroupsOf(const OpenModel& model) {
  std::map<int, std::vector<std::vector<int>>> groups;
  const Variant variant = model.variant();
  for (const auto& [layer, plan] : variant.plan().layers) {
    for (const PlannedExpert& expert : plan.experts) groups[layer].push_back(SourcesOf(expert));
  }
  return groups;
}

void BindOpenModel(py::module_& module) {
  py::class_<OpenModel>(module, "OpenModel", "A checkpoint, or a variant of one.")
      .def_property_readonly(
          "name", [](const OpenModel& model) { return model.named().name(); },
          "A hub name, or an absolute path.")
      .def_property_readonly(
          "folder", [](const OpenModel& model) { return model.named().folder(); },
          "The checkpoint's.")
      .def_property_readonly(
          "context", [](const OpenModel& model) { return model.named().config().context; },
          "The most tokens in a sequence.")
      .def_property_readonly(
          "moe_layers", [](const OpenModel& model) { return model.named().config().moe_layers; },
          "The decoder layers that have experts.")
      .def_property_readonly(
          "shape", [](const OpenModel& model) { return ShapeOf(model.named().config()); },
          "The sizes of the checkpoint's MoE layers.")
      .def_property_readonly(
          "provenance",
          [](const OpenModel& model) { return model.plan() ? model.plan()->provenance : Json(); },
          "What made the plan.")
      .def("groups", &GroupsOf, WithoutGil(), "Returns each expert's sources, by layer.")
      .def(
          "summary",
          [](const OpenModel& model, bool compact) {
            return SummaryOf(model.variant(), compact ? Layout::kCompact : Layout::kStock);
          },
          "compact"_a, WithoutGil(), "Returns a variant's shape and size beside the original's.");
}

}  // namespace

void BindModels(py::module_& module) {
  BindOpenModel(module);
  BindWeights(module);
  const auto add = [&](const char* name, auto function, const auto&... rest) {
    module.def(name, AsCall(function), "caller"_a, rest...);
  };
  add("load", &Load, "name"_a, "settings"_a, "scratch"_a, "Opens a folder or a hub name.");
  add("with_plan", &WithPlanFile, "model"_a, "plan"_a, "Returns the variant of a plan's file.");
  add("fingerprint", &FingerprintOfModel, "model"_a, "Returns a hash of its weights and its plan.");
  add("save", &SaveModel, "model"_a, "folder"_a, "compact"_a, "Writes a checkpoint.");
  add("save_plan", &SavePlanOf, "model"_a, "folder"_a, "Writes a plan.");
  add("inspect", &InspectModel, "name"_a, "settings"_a, "Returns what `winnow inspect` prints.");
  add("calibrate", &CalibrateInMemory, "model"_a, "data"_a, "methods"_a, "statistics"_a, "seed"_a,
      "Collects statistics.");
  add("compress", &Compress, "model"_a, "request"_a, "data"_a, "seed"_a,
      "Applies a method to a checkpoint, or a repair to a variant.");
  add("generate", &GenerateInMemory, "model"_a, "request"_a, "stop"_a, "seed"_a,
      "Returns a record for each prompt.");
  add("score", &Score, "model"_a, "reference"_a, "request"_a, "seed"_a,
      "Returns the summary, the rows' scores and the tokens'.");
  add("continuations", &Continuations, "model"_a, "pairs"_a,
      "Returns each continuation's log-likelihood, and whether it is the greedy one.");
  add("outputs", &OutputsInMemory, "model"_a, "request"_a, "logits"_a, "seed"_a,
      "Returns each row's logits, or its final hidden states.");
}

}  // namespace winnow::python
