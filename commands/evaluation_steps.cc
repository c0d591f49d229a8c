#include "commands/evaluation_steps.h"

#include "eval/records.h"
#include "experiments/generation_warnings.h"
#include "experiments/model_cost.h"

namespace winnow {
namespace {

void RequireWithinContext(const std::vector<Row>& rows, const ScoreRequest& request,
                          const NamedModel& model) {
  for (const Row& row : rows) {
    const int64_t length = std::ssize(row.ids) - (request.no_prompt ? row.prompt_length : 0);
    if (length > model.config().context) {
      throw InputError(row.place, ": the row has ", length, " tokens, and ", model.name(),
                       " has a context of ", model.config().context, "; --max-length cuts rows");
    }
  }
}

}  // namespace

std::vector<Prompt> PromptsToComplete(const GenerateRequest& request, NamedModel& model,
                                      const Settings& settings) {
  CheckSampling(request.options.sampling);
  std::vector<Prompt> rows = ReadPrompts(request.prompts, model.codec(), model.config().context,
                                         {request.samples, settings.seed.value_or(0)});
  WarnIfFewer(request.prompts, rows.size(), request.samples);
  RequireFit(model, [&](const ModelCost& cost) { cost.Generate(IdsOf(rows), request.options); });
  for (const std::string& warning :
       GenerationWarnings(model, settings, request.options.ignore_stop)) {
    Warn(warning);
  }
  return rows;
}

std::vector<Row> RowsToScore(const ScoreRequest& request, NamedModel& model, NamedModel* reference,
                             uint64_t seed) {
  std::vector<Row> rows = ReadRows(request.data, model.codec(), {request.samples, seed});
  if (request.max_length > 0) Truncate(rows, request.max_length, request.data.path);
  RequireWithinContext(rows, request, model);

  const auto prompted = [](const Row& row) { return row.prompt_length > 0; };
  if (request.no_prompt && std::none_of(rows.begin(), rows.end(), prompted)) {
    Warn(Concat(request.data,
                ": no row has a prompt and a completion, so --no-prompt changes nothing"));
  }

  const auto pass = [&](const ModelCost& cost) {
    cost.Pass(CountTokens(rows), LongestRow(rows), 1);
  };
  if (reference != nullptr) {
    if (const auto mismatch = model.VocabularyMismatch(*reference)) throw InputError(*mismatch);
    RequireWithinContext(rows, request, *reference);
    RequireFitSideBySide(model, *reference, pass);
  }
  RequireFit(model, pass);
  return rows;
}

Json InputsOf(const ScoreRequest& request, const std::vector<Row>& rows) {
  return {{"the data", FingerprintOf(rows)},
          {"--no-prompt", request.no_prompt},
          {"--per-token", request.per_token}};
}

void ScoreInto(const Path& out, const std::vector<Row>& rows, const ScoreRequest& request,
               const Variant& variant, const Variant* reference, Runtime runtime,
               const Savepoint& savepoint) {
  ScoringOptions options{.no_prompt = request.no_prompt, .savepoint = savepoint};
  if (reference != nullptr) {
    runtime.memory /= 2;
    options.reference = AtPlace("each of the two models gets half the memory", [&] {
      return LiveReference(*reference, runtime, LongestRow(rows));
    });
  }
  Decoder decoder(variant, runtime);
  WriteScores(out, decoder, rows, options, request.per_token ? kPerTokenKeys : Keys());
}

}  // namespace winnow
