// The command score.

#include "commands/check_output.h"
#include "commands/command_output.h"
#include "commands/evaluation_steps.h"
#include "distributed/ranks.h"
#include "eval/records.h"

namespace winnow {

Json ScoreFile(const ScoreRequest& request, const Settings& settings) {
  OnLead([&] { CheckOutput(request); });
  NamedModel model(request.model, settings);
  std::optional<NamedModel> reference;
  if (!request.reference.empty()) reference.emplace(request.reference, settings);
  const std::vector<Row> rows =
      RowsToScore(request, model, reference ? &*reference : nullptr, settings.seed.value_or(0));
  const Runtime runtime = model.runtime();
  const CommandOutput output(request.out, model, settings, [&] {
    Json inputs = InputsOf(request, rows);
    inputs["--reference"] = reference ? reference->checkpoint()->Fingerprint() : "";
    return inputs;
  });
  std::optional<Variant> unchanged;
  if (reference) unchanged.emplace(reference->checkpoint());
  ScoreInto(request.out, rows, request, Variant(model.checkpoint()),
            unchanged ? &*unchanged : nullptr, runtime, output.savepoint());
  return output.Finish([&] {
    Json summary = {{"scores", request.out}};
    summary.update(SummarizeScores(request.out));
    return summary;
  });
}

}  // namespace winnow
