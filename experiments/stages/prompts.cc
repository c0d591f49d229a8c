// Prompts: each variant's answers, and what the original makes of them.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "eval/generations.h"
#include "eval/records.h"
#include "experiments/answer_metrics.h"
#include "experiments/stages/stages.h"
#include "io/file_name.h"
#include "io/hash.h"
#include "report/analysis/bootstrap.h"

namespace winnow {
namespace {

constexpr const char* kGenerations = "/generations.jsonl";

std::string SubfolderOf(const PromptSource& source) {
  return "prompts/" + FileNameFor(source.spec.name);
}

std::vector<Row> AnsweredRows(const RunVariant& variant, const PromptSource& source) {
  return Completed(IdsOf(source.prompts), variant.answers.at(source.spec.name));
}

std::string TextOf(const Tokens& ids, Codec& codec) {
  return codec.Decode(ids, /*skip_special_tokens=*/true).value_or(absl::StrJoin(ids, " "));
}

// The one that the original most often ends with.
std::optional<Token> UsualStop(const Tokens& stop_tokens, const std::vector<Completion>& answers) {
  if (stop_tokens.empty()) return std::nullopt;
  const auto uses = [&](Token token) {
    return std::count_if(answers.begin(), answers.end(),
                         [&](const Completion& answer) { return answer.ids.back() == token; });
  };
  return *std::max_element(stop_tokens.begin(), stop_tokens.end(),
                           [&](Token a, Token b) { return uses(a) < uses(b); });
}

// Stores answers from elsewhere as if the run had generated them, with at most `most` tokens each.
void Adopt(Run& run, RunVariant& variant, const PromptSource& source,
           std::vector<Completion> answers, int most) {
  const std::vector<Tokens> prompts = IdsOf(source.prompts);
  const Tokens& stop_tokens = run.opened.model.config().stop_tokens;
  const auto stop = UsualStop(stop_tokens, run.original().answers.at(source.spec.name));
  Json inputs = Json::array({prompts, LabelsOf(source.prompts)});
  for (size_t i = 0; i < answers.size(); ++i) {
    const int64_t limit = std::min<int64_t>(most, run.opened.context - std::ssize(prompts[i]));
    answers[i] = Conformed(answers[i], stop_tokens, stop, limit);
    inputs.push_back({answers[i].ids, answers[i].stopped});
  }
  run.Output(variant.File(SubfolderOf(source) + kGenerations), Sha256(DumpLine(inputs)),
             [&](const Path& path) {
               WriteGenerations(path, prompts, answers, run.opened.model.codec(),
                                LabelsOf(source.prompts));
             });
  variant.answers[source.spec.name] = std::move(answers);
}

// A model with another tokenizer answers in its own tokens, and the original reads the text.
std::vector<Completion> Translated(Run& run, const RunVariant& variant,
                                   const PromptSource& source) {
  GenerationOptions options = run.experiment.generation;
  options.max_length = 0;
  std::vector<Completion> answers =
      run.Complete(variant, SubfolderOf(source) + "/own-generations.jsonl",
                   run.TasksOf(variant).prompts.at(source.spec.name), options);
  for (Completion& answer : answers) {
    if (answer.stopped) answer.ids.pop_back();
    answer.ids = run.opened.model.codec().Encode(
        TextOf(answer.ids, run.opened.TokenizerOwner(variant.result.name).codec()),
        /*add_special_tokens=*/false);
  }
  return answers;
}

// Each model reads its own answer, as far as both go.
std::vector<PositionResult> ComparePositions(Run& run, const RunVariant& variant,
                                             const PromptSource& source,
                                             const std::vector<Row>& theirs,
                                             const StoredOriginal& original) {
  std::vector<Row> rows = AnsweredRows(variant, source);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].ids.resize(std::min(rows[i].ids.size(), theirs[i].ids.size()));
  }
  const auto compare = [&](const Path& path) {
    const ScoringOptions options{.label = variant.result.name + ": JSD by position",
                                 .reference = original.For(variant),
                                 .savepoint = run.folder.savepoint()};
    WriteScores(path, run.DecoderFor(variant), rows, options, {"jsd"});
  };
  const Path path =
      run.Output(variant.File(SubfolderOf(source) + "/position-scores.jsonl"),
                 {variant.identity, FingerprintOf(rows), FingerprintOf(theirs)}, compare);
  std::vector<std::vector<SampleValue>> by_position;
  int prompts = 0;
  for (const std::vector<double>& jsds : ReadPerToken(path, "jsd")) {
    by_position.resize(std::max(by_position.size(), jsds.size()));
    for (size_t at = 0; at < jsds.size(); ++at) by_position[at].push_back({prompts, jsds[at]});
    ++prompts;
  }
  std::vector<Estimator> means;
  std::transform(by_position.begin(), by_position.end(), std::back_inserter(means), MeanEstimator);
  std::vector<PositionResult> positions;
  for (const Replicates& mean : Bootstrap(prompts, means, run.experiment.seed)) {
    PositionResult position{static_cast<int>(by_position[positions.size()].size()),
                            mean.Summary().value()};
    if (position.prompts == 1) position.jsd.interval.reset();
    positions.push_back(position);
  }
  return positions;
}

SourceResult Described(const PromptSource& source, Run& run) {
  SourceResult result{SourceKind::kPrompts, source.spec.name,
                      absl::StrCat(source.prompts.size(), " prompts, with up to ",
                                   run.experiment.generation.max_new_tokens, " new tokens each")};
  for (const Prompt& prompt : source.prompts) {
    result.prompts.push_back(prompt.text ? *prompt.text
                                         : TextOf(prompt.ids, run.opened.model.codec()));
  }
  return result;
}

void AnswerPrompts(Run& run, RunVariant& variant) {
  for (const PromptSource& source : run.opened.tasks.prompts()) {
    const std::string& name = source.spec.name;
    if (!variant.model) {
      if (!variant.outside->answers.contains(name)) continue;
      Adopt(run, variant, source, variant.outside->answers.at(name),
            run.experiment.generation.max_new_tokens);
    } else if (!variant.comparable()) {
      // It has met the limit in its own tokens.
      if (source.is_text)
        Adopt(run, variant, source, Translated(run, variant, source), run.opened.context);
    } else {
      variant.answers[name] =
          run.Complete(variant, SubfolderOf(source) + kGenerations, IdsOf(source.prompts),
                       run.experiment.generation, LabelsOf(source.prompts));
      const std::vector<Row> theirs = AnsweredRows(run.original(), source);
      const StoredOriginal original(run, SubfolderOf(source), theirs);
      if (&variant == &run.original()) {
        run.results.sources.push_back(Described(source, run));
      } else {
        variant.result.prompts[name].positions =
            ComparePositions(run, variant, source, theirs, original);
      }
    }
  }
}

void ScoreAnswers(Run& run, RunVariant& variant) {
  for (const PromptSource& source : run.opened.tasks.prompts()) {
    if (!variant.answers.contains(source.spec.name)) continue;
    const std::vector<Row> rows = AnsweredRows(variant, source);
    const auto perplexities = [&](const std::string& file, bool no_prompt) {
      ScoringOptions options{
          absl::StrCat(variant.result.name, ": cross perplexity", no_prompt ? ", no prompt" : ""),
          no_prompt};
      if (&variant == &run.original() && !no_prompt) {
        options.states = StoredOriginal(run, SubfolderOf(source), rows).states();
      }
      const auto score = [&](const Path& path) {
        options.savepoint = run.folder.savepoint();
        WriteScores(path, run.DecoderFor(run.original()), rows, options);
      };
      return ReadColumn(
          run.Output(variant.File(SubfolderOf(source) + file), FingerprintOf(rows), score),
          "perplexity");
    };
    const auto with_prompt = perplexities("/cross-scores.jsonl", false);
    const auto alone = perplexities("/cross-scores-no-prompt.jsonl", true);
    const std::vector<std::string> prompts = Described(source, run).prompts;
    std::vector<CompletionResult>& completions =
        variant.result.prompts[source.spec.name].completions;
    for (const auto& [ids, stopped] : variant.answers.at(source.spec.name)) {
      const size_t i = completions.size();
      CompletionResult& completion = completions.emplace_back(
          CompletionResult{TextOf(ids, run.opened.model.codec()), static_cast<int>(ids.size()),
                           stopped, stopped && ids.size() <= 1, with_prompt.at(i), alone.at(i)});
      for (size_t n = 0; n < kNgramSizes.size(); ++n) {
        completion.diversity.at(n) = Diversity(ids, kNgramSizes.at(n));
      }
      completion.values = MeasureAnswer({prompts[i], completion.text, ids, stopped});
    }
  }
}

void CostOfAnswering(RunEstimate& estimate, const VariantEstimate& variant) {
  GenerationOptions options = estimate.opened.experiment.generation;
  options.max_length = variant.context;
  for (const auto& [name, prompts] : variant.tasks.prompts) {
    variant.model.Generate(prompts, options);
    const AnsweredTokens tokens(prompts, options, variant.context);
    variant.model.Pass(tokens.all, tokens.longest, /*heads=*/2);
    estimate.AddComparison(variant, tokens.all);
  }
}

// The original reads each answer with its prompt, and again alone.
void CostOfScoringAnswers(RunEstimate& estimate, const VariantEstimate& variant) {
  const GenerationOptions& options = estimate.opened.experiment.generation;
  for (const auto& [name, prompts] : variant.tasks.prompts) {
    const AnsweredTokens tokens(prompts, options, variant.context);
    estimate.original().model.Pass(tokens.all + std::ssize(prompts) * options.max_new_tokens,
                                   tokens.longest, /*heads=*/1);
  }
}

}  // namespace

const VariantStage kAnswerPrompts = {AnswerPrompts, CostOfAnswering};
const VariantStage kScoreAnswers = {ScoreAnswers, CostOfScoringAnswers};

}  // namespace winnow
