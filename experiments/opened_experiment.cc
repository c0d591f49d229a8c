#include "experiments/opened_experiment.h"

#include <absl/strings/str_join.h>

#include "checkpoint/plan/plan_file.h"
#include "distributed/ranks.h"
#include "eval/depth.h"
#include "experiments/output_place.h"
#include "experiments/run_folder.h"
#include "experiments/run_warnings.h"
#include "io/hash.h"
#include "report/analysis/size_classes.h"
#include "strategy/budget.h"

namespace winnow {
namespace {

// A flag wins over the config. Failing both, a resumed run keeps its date, and so its token ids.
Settings Settle(Settings settings, Experiment& experiment, const Path& config, const Path& folder) {
  const Json dates = FromLead([&] {
    CheckRunPlace(folder, config, experiment);
    return Json::array({experiment.date, RunFolder::Check(folder), Today()});
  });
  for (const Json& date : dates) {
    if (settings.date.empty()) settings.date = date;
  }
  experiment.date = settings.date;
  settings.seed = experiment.seed;
  experiment.template_args.update(settings.template_args);
  settings.template_args = experiment.template_args;
  experiment.stop_at_end_of_turn |= settings.stop_at_end_of_turn;
  settings.stop_at_end_of_turn = experiment.stop_at_end_of_turn;
  return settings;
}

Budget BudgetOf(const VariantSpec& variant, NamedModel& model) {
  return AtPlace(variant.goal_place,
                 [&] { return BudgetFor(variant.method, variant.goal, model, variant.seed); });
}

std::vector<Budget> BudgetsOf(const Experiment& experiment, NamedModel& model) {
  if (!experiment.variants.empty()) model.config().RequireExperts();
  std::vector<Budget> budgets;
  for (const VariantSpec& variant : experiment.variants) {
    budgets.push_back(BudgetOf(variant, model));
    if (!variant.save) continue;
    AtPlace(variant.goal_place,
            [&] { RequireLayoutMeets(variant.goal, variant.method, experiment.layout); });
    WarnOfAwkwardShape(variant.method, budgets.back(), model.config());
  }
  return budgets;
}

std::vector<Outside> OpenOutside(const Experiment& experiment, const NamedModel& original,
                                 const Settings& settings) {
  std::vector<Outside> all;
  for (const OutsideSpec& spec : experiment.compare) {
    Outside& outside = all.emplace_back(Outside{spec});
    if (!spec.model.empty()) {
      outside.same_tokens =
          !original.VocabularyMismatch(outside.model.emplace(spec.model, settings));
    } else if (!spec.plan.empty()) {
      original.config().RequireExperts();
      outside.plan = ReadPlan(spec.plan, original.config());
      outside.plan_hash = Sha256OfFile(spec.plan);
    }
  }
  return all;
}

int SharedContext(const NamedModel& original, const std::vector<Outside>& all) {
  int context = original.config().context;
  for (const Outside& outside : all) {
    if (outside.model && outside.same_tokens) {
      context = std::min(context, outside.model->config().context);
    }
  }
  return context;
}

// The first source that the model samples draws by `seed` itself, as files do; a later one must not
// repeat it.
std::vector<DataSource> OpenSources(const std::vector<SourceSpec>& specs, NamedModel& model,
                                    int context, uint64_t seed) {
  std::vector<DataSource> sources;
  for (const SourceSpec& spec : specs) {
    const bool repeats = spec.data.path == kSelf && std::any_of(sources.begin(), sources.end(),
                                                                std::mem_fn(&DataSource::sampled));
    sources.emplace_back(spec, model, context, SeedFor(seed, repeats ? spec.name : ""));
  }
  return sources;
}

void RequireScoredTokens(const DataSource& source) {
  const auto scored = [](const Row& row) {
    return std::ssize(row.ids) > std::max<int64_t>(1, row.prompt_length);
  };
  if (!source.sampled() && std::none_of(source.rows().begin(), source.rows().end(), scored)) {
    throw InputError(source.spec().data, ": has no token to score");
  }
}

void PrepareOutside(OpenedExperiment& opened, Outside& outside) {
  if (!outside.spec.generations.empty()) {
    std::vector<PromptSource> sources = opened.tasks.prompts();
    for (const TaskSource& source : opened.tasks.checked()) {
      sources.push_back({.spec = source.spec.source,
                         .prompts = opened.encoded.checked.at(source.name()),
                         .max_new_tokens = source.spec.max_new_tokens});
    }
    outside.answers = ReadOutsideAnswers(outside.spec.generations, sources, opened.model.codec(),
                                         /*may_skip_sources=*/!opened.tasks.checked().empty());
  }
  if (!outside.model) return;
  const EncodedTasks& encoded = outside.encoded = AtPlace("for " + outside.spec.name, [&] {
    return opened.tasks.Encode(opened.TokenizerOwner(outside.spec.name).codec(),
                               outside.model->config(), outside.same_tokens);
  });
  if (!outside.same_tokens && encoded.prompts.empty() && encoded.choices.empty() &&
      encoded.checked.empty() && encoded.questions.empty()) {
    throw InputError(*opened.model.VocabularyMismatch(*outside.model),
                     "; give it 'choices', 'depth', or 'prompts' that are text");
  }
}

void PrepareScoring(OpenedExperiment& opened, const DepthSpec& spec) {
  const std::vector<std::string> names = opened.experiment.ModelNames();
  const QuestionGraph& graph = opened.tasks.graph();
  if (!spec.scores.empty()) opened.scores = ReadCorrectnessScores(spec.scores, graph, names);
  if (spec.judge == kNoJudge) return;
  if (std::count(names.begin(), names.end(), spec.judge) == 0) {
    opened.judge.emplace(spec.judge, opened.settings);
  }
  AtPlace(spec.files[0].path, [&] {
    EncodeJudging(graph, std::vector<std::string>(graph.questions.size()),
                  opened.TokenizerOwnerOfJudge().codec(), opened.TokenizerOwnerOfJudge().config());
  });
}

// Reads the outside scores, and checks that the run will measure what its limits are on.
void PrepareVerdict(OpenedExperiment& opened) {
  const Experiment& experiment = opened.experiment;
  std::vector<SourceResult> sources;
  for (const SourceSpec& spec : experiment.text.empty() ? experiment.prompts : experiment.text)
    sources.push_back({SourceKind::kText, spec.name});
  for (const ChoiceSource& source : opened.tasks.choices())
    sources.push_back({SourceKind::kChoices, source.spec.source.name});
  for (const TaskSource& source : opened.tasks.checked()) {
    for (size_t checker = 0; checker < source.checkers().size(); ++checker)
      sources.push_back(source.ResultFor(checker));
  }
  Contenders names = {{kOriginal, kOriginal}};
  for (const VariantSpec& spec : experiment.variants) names[spec.name] = spec.contender;
  for (const OutsideSpec& spec : experiment.compare) names[spec.name] = spec.name;
  for (const SourceSpec& spec : experiment.scores) {
    for (GradedSource& graded : ReadGrades(spec.data, spec.name, names, sources)) {
      sources.push_back(graded.source);
      opened.grades.push_back(std::move(graded));
    }
  }
  AtPlace(experiment.limits_place, [&] { CheckLimits(experiment.limits, sources); });
}

// Where the config names none: the first, the middle and the last.
void SettleSubspaceLayers(Experiment& experiment, const ModelConfig& config) {
  std::vector<int>& layers = experiment.subspace_layers;
  const std::vector<int>& all = config.moe_layers;
  for (const int layer : layers) {
    if (!config.IsMoe(layer)) {
      throw InputError(experiment.subspace_place, ": layer ", layer,
                       " has no experts (those that have: ",
                       all.empty() ? "none" : absl::StrJoin(all, ", "), ")");
    }
  }
  if (!layers.empty() || all.empty()) return;
  const std::set<int> spread = {all.front(), all[all.size() / 2], all.back()};
  layers.assign(spread.begin(), spread.end());
}

}  // namespace

OpenedExperiment::OpenedExperiment(const RunRequest& request, Settings given)
    : experiment(ReadExperiment(request, given.seed)),
      folder(request.out.empty() ? "runs" / request.config.stem() : request.out),
      settings(Settle(std::move(given), experiment, request.config, folder)),
      model(experiment.model, settings),
      budgets(BudgetsOf(experiment, model)),
      outside(OpenOutside(experiment, model, settings)),
      context(SharedContext(model, outside)),
      tasks(experiment, model, context),
      encoded(tasks.Encode(model.codec(), model.config(), /*same_tokens=*/true)),
      text(
          OpenSources(experiment.text, model, context, SeedFor(experiment.seed, "held-out text"))) {
  for (const uint64_t seed : experiment.seeds) {
    calibration[seed] = OpenSources(experiment.calibration, model, model.config().context, seed);
  }
  for (const DataSource& source : text) RequireScoredTokens(source);
  for (Outside& one : outside) PrepareOutside(*this, one);
  if (experiment.depth) PrepareScoring(*this, *experiment.depth);
  PrepareVerdict(*this);
  SettleSubspaceLayers(experiment, model.config());
  experiment.generation.max_length = context;
  warnings = WarningsOf(*this);
  for (const std::string& warning : warnings) Warn(warning);
}

// A fixed shape that is a little smaller than a ratio of the run asks for competes at that ratio.
double OpenedExperiment::RatioOf(size_t index) {
  const VariantSpec& variant = experiment.variants[index];
  const double own = RatioFor(variant.goal, budgets[index], model);
  double met = 0;
  for (const double ratio : experiment.ratios) met = ratio <= own ? std::max(met, ratio) : met;
  return FixesShape(variant.method) && met > 0 && own - met <= kSameSize ? met : own;
}

void OpenedExperiment::SettleBudgets() {
  model.checkpoint();
  for (size_t i = 0; i < budgets.size(); ++i) {
    const VariantSpec& variant = experiment.variants[i];
    if (CountsBytes(variant.method, variant.goal)) budgets[i] = BudgetOf(variant, model);
  }
}

std::vector<NamedModel*> OpenedExperiment::Models() {
  std::vector<NamedModel*> models = {&model};
  for (Outside& one : outside) {
    if (one.model) models.push_back(&*one.model);
  }
  if (judge) models.push_back(&*judge);
  return models;
}

NamedModel& OpenedExperiment::TokenizerOwner(const std::string& name) {
  for (Outside& one : outside) {
    if (one.spec.name != name || !one.model) continue;
    if (!one.same_tokens || one.model->codec().HasTokenizer()) return *one.model;
  }
  return model;
}

std::set<std::string> OpenedExperiment::WantedStatistics() const {
  std::set<std::string> wanted = StatisticsFor(experiment.methods);
  const bool has_plan = std::any_of(outside.begin(), outside.end(),
                                    [](const Outside& one) { return one.plan.has_value(); });
  if (!experiment.calibration.empty() && (has_plan || experiment.NeedsData()))
    wanted.insert(kSaliency);
  return wanted;
}

}  // namespace winnow
