// The depth study: each model's answers, their Min-K%, and how correct they are.

#include "eval/depth.h"

#include <absl/strings/str_format.h>

#include "eval/generations.h"
#include "eval/records.h"
#include "experiments/stages/stages.h"
#include "io/hash.h"

namespace winnow {
namespace {

constexpr const char* kAnswers = "depth/answers.jsonl";

// What makes the file of answers fit to be scored by someone else.
Json DepthLabelsOf(const RunVariant& variant, const QuestionGraph& graph) {
  Json labels = Json::array();
  for (const Question& question : graph.questions) {
    labels.push_back({{"model", variant.result.name},
                      {"id", question.id},
                      {"depth", question.depth},
                      {"question", question.text},
                      {"reference", question.answer}});
  }
  return labels;
}

struct Judge {
  std::string name;  // by which its decoder is known
  std::string title;
  Variant variant;
  std::string identity;
};

Judge JudgeOf(Run& run) {
  const std::string& name = run.experiment.depth->judge;
  if (std::optional<NamedModel>& model = run.opened.judge) {
    return {name, model->title(), Variant(model->checkpoint()), model->checkpoint()->Fingerprint()};
  }
  const RunVariant& variant =
      *std::find_if(run.variants.begin(), run.variants.end(),
                    [&](const RunVariant& one) { return one.result.name == name; });
  return {name, name == kOriginal ? "the original, " + run.opened.model.title() : name,
          *variant.model, variant.identity};
}

std::vector<std::optional<double>> Judged(Run& run, const RunVariant& variant, const Judge& judge) {
  const QuestionGraph& graph = run.opened.tasks.graph();
  NamedModel& owner = run.opened.TokenizerOwnerOfJudge();
  const std::vector<Row> rows =
      EncodeJudging(graph, variant.depth_answers, owner.codec(), owner.config());
  const Json inputs = {judge.identity, FingerprintOf(rows),
                       Sha256(DumpLine(DepthLabelsOf(variant, graph)))};
  const auto score = [&](const Path& path) {
    WriteJudgedScores(path, graph, variant.result.name, rows,
                      run.DecoderFor(judge.name, judge.variant), run.folder.savepoint());
  };
  return ReadColumn(run.Output(variant.File("depth/judged.jsonl"), inputs, score), "score");
}

// A score holds only for the answer that it was given to.
std::vector<std::optional<double>> Given(const Run& run, const RunVariant& variant) {
  std::vector<std::optional<double>> scores;
  for (const GivenScore& given : run.opened.scores.at(variant.result.name)) {
    if (given.completion && *given.completion != variant.depth_answers.at(scores.size())) {
      throw InputError(given.place, ": scores another answer than the one in ",
                       run.folder.path() / variant.File(kAnswers),
                       "; score those, or run with the settings that gave the earlier ones");
    }
    scores.push_back(given.score);
  }
  return scores;
}

void AnswerQuestions(Run& run, RunVariant& variant) {
  if (!run.experiment.depth || !variant.model) return;
  const DepthSpec& spec = *run.experiment.depth;
  const std::vector<Tokens>& questions = run.TasksOf(variant).questions;
  std::vector<Completion> answers = run.Complete(variant, kAnswers, questions, spec.generation,
                                                 DepthLabelsOf(variant, run.opened.tasks.graph()));
  Codec& codec = run.opened.TokenizerOwner(variant.result.name).codec();
  for (Completion& answer : answers) {
    variant.depth_answers.push_back(codec.Decode(answer.ids, /*skip_special_tokens=*/true).value());
    answer.ids.resize(std::min<size_t>(answer.ids.size(), spec.min_k_tokens));
  }
  const std::vector<Row> rows = Completed(questions, answers);
  const auto score = [&](const Path& path) {
    WriteScores(path, run.DecoderFor(variant), rows,
                {.label = variant.result.name + ": Min-K%",
                 .no_prompt = !spec.given_question,
                 .savepoint = run.folder.savepoint()},
                {"log_prob"});
  };
  const Path path = run.Output(variant.File("depth/answer-scores.jsonl"),
                               {variant.identity, FingerprintOf(rows), spec.given_question}, score);
  for (const std::vector<double>& log_probs : ReadPerToken(path, "log_prob")) {
    variant.result.depth.push_back({MinK(log_probs, spec.min_k_share)});
  }
}

void JudgeAnswers(Run& run) {
  if (!run.experiment.depth) return;
  const DepthSpec& spec = *run.experiment.depth;
  DepthStudy& study = run.results.depth.emplace(DepthStudy{
      .graph = run.opened.tasks.graph(),
      .min_k = absl::StrFormat("Min-%g%% of each answer's first %d tokens, %s the question",
                               100 * spec.min_k_share, spec.min_k_tokens,
                               spec.given_question ? "given" : "without"),
      .split_by = spec.split_by});
  std::optional<Judge> judge;
  if (spec.judge != kNoJudge) {
    study.scored_by = "scores judged by " + judge.emplace(JudgeOf(run)).title;
  } else if (!spec.scores.empty()) {
    study.scored_by = Concat("scores from ", Path(spec.scores.path).filename());
  } else {
    return;
  }
  for (RunVariant& variant : run.variants) {
    if (!variant.model) continue;
    const auto scores = judge ? Judged(run, variant, *judge) : Given(run, variant);
    for (size_t i = 0; i < scores.size(); ++i) variant.result.depth.at(i).score = scores[i];
  }
}

void CostOfAnsweringQuestions(RunEstimate& estimate, const VariantEstimate& variant) {
  const std::optional<DepthSpec>& depth = estimate.opened.experiment.depth;
  if (!depth) return;
  variant.model.Generate(variant.tasks.questions, depth->generation);
  const AnsweredTokens tokens(variant.tasks.questions, depth->generation, variant.context);
  variant.model.Pass(tokens.all, tokens.longest, /*heads=*/1);
}

void CostOfJudging(RunEstimate& estimate) {
  OpenedExperiment& opened = estimate.opened;
  const std::optional<DepthSpec>& depth = opened.experiment.depth;
  if (!depth || depth->judge == kNoJudge) return;
  const ModelCost judge = opened.judge ? estimate.CostOf(*opened.judge) : estimate.original().model;
  for (const VariantEstimate& variant : estimate.variants) {
    // The judge reads the reference too.
    const AnsweredTokens tokens(variant.tasks.questions, depth->generation, variant.context);
    judge.Pass(2 * tokens.all, 2 * tokens.longest, /*heads=*/0);
  }
}

}  // namespace

const VariantStage kAnswerQuestions = {AnswerQuestions, CostOfAnsweringQuestions};
const Stage kJudgeAnswers = {JudgeAnswers, CostOfJudging};

}  // namespace winnow
