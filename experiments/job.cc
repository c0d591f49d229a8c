#include "experiments/job.h"

#include "experiments/run_folder.h"
#include "io/random.h"
#include "model/generate.h"

namespace winnow {
namespace {

// A flag wins over the config. Failing both, a resumed run keeps its date, and so its token ids.
Settings Settle(Settings settings, Experiment& experiment, const Path& folder) {
  const std::string resumed = RunFolder::Check(folder);
  for (const std::string& date : {experiment.date, resumed, Today()}) {
    if (settings.date.empty()) settings.date = date;
  }
  experiment.date = settings.date;
  settings.seed = experiment.seed = settings.seed.value_or(experiment.seed);
  return settings;
}

// A hub name is never absolute.
void RequireOutsideOf(const Path& checkpoints, const Path& model) {
  if (!model.is_absolute()) return;
  const Path below =
      weakly_canonical(model).lexically_relative(weakly_canonical(absolute(checkpoints)));
  if (*below.begin() != "..") {
    throw InputError(model, ": this run may write that folder again; give it another --out");
  }
}

}  // namespace

Job::Job(const RunRequest& request, Settings given)
    : experiment(ReadExperiment(request.config, request.overrides)),
      folder(request.out.empty() ? "runs" / request.config.stem() : request.out),
      settings(Settle(std::move(given), experiment, folder)),
      model(experiment.model, settings) {
  if (!experiment.variants.empty()) model.config().RequireExperts();
  for (const VariantSpec& variant : experiment.variants) {
    keep.push_back(AtPlace(variant.ratio_place, [&] {
      return KeepForRatio(variant.method, variant.ratio, model.config());
    }));
  }
  RequireOutsideOf(folder / kCheckpointsFolder, experiment.model);
  int context = model.config().context;
  for (const OutsideSpec& spec : experiment.compare) {
    RequireOutsideOf(folder / kCheckpointsFolder, spec.model);
    model.RequireSameVocabulary(outside.emplace_back(spec.model, settings));
    context = std::min(context, outside.back().config().context);
  }
  experiment.generation.max_length = context;
  if (!experiment.prompts.empty())
    prompts = ReadPrompts(experiment.prompts, model.codec(), context);

  // Sources draw what `winnow calibrate` would, but a second "self" must not repeat the first.
  for (const SourceSpec& spec : experiment.calibration) {
    const bool repeats = spec.path == kSelf && std::any_of(calibration.begin(), calibration.end(),
                                                           std::mem_fn(&DataSource::sampled));
    calibration.emplace_back(spec, model, model.config().context,
                             SeedFor(experiment.seed, repeats ? spec.name : ""));
  }
  if (!experiment.text) return;
  text.emplace(*experiment.text, model, context, SeedFor(experiment.seed, "held-out text"));
  const auto scored = [](const Row& row) {
    return std::ssize(row.ids) > std::max<int64_t>(1, row.prompt_length);
  };
  if (!text->sampled() && std::none_of(text->rows().begin(), text->rows().end(), scored)) {
    throw InputError(experiment.text->path, ": has no token to score");
  }
}

void Job::CheckMemory() {
  PlanCache(model.MakeDecoder(), prompts, experiment.generation);
  for (NamedModel& other : outside) {
    PlanCache({Variant(other.checkpoint()), model.runtime()}, prompts, experiment.generation);
  }
}

std::string Job::Describe() const {
  const ModelConfig& config = model.config();
  std::string out =
      Concat("model        ", experiment.model, " (", config.family->model_type, ", ",
             config.moe_layers.size(), " MoE layers of ", config.experts, " experts)\n");
  for (const DataSource& source : calibration) out += "calibration  " + source.Describe() + "\n";
  if (const auto statistics = StatisticsFor(experiment.methods); !statistics.empty()) {
    out += "statistics   " + Join(statistics) + "\n";
  }
  for (size_t i = 0; i < keep.size(); ++i) {
    const VariantSpec& variant = experiment.variants[i];
    out += Concat("variant      ", variant.name, " (keeps ", keep[i], " experts a layer",
                  variant.save ? "; saved" : "", ")\n");
  }
  for (const OutsideSpec& spec : experiment.compare) {
    out += Concat("variant      ", spec.name, " (", spec.model, ")\n");
  }
  if (!prompts.empty()) {
    out += Concat("prompts      ", prompts.size(), ", with up to ",
                  experiment.generation.max_new_tokens, " new tokens each\n");
  }
  if (text) out += "text         " + text->Describe() + "\n";
  return out + Concat("output       ", folder, "\n");
}

std::string DescribeExperiment(const RunRequest& request, const Settings& settings) {
  Job job(request, settings);
  if (job.model.has_weights() &&
      std::all_of(job.outside.begin(), job.outside.end(), std::mem_fn(&NamedModel::has_weights))) {
    job.CheckMemory();
  }
  return job.Describe();
}

}  // namespace winnow
