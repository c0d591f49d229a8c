// The command generate.

#include "engine/generate.h"

#include "commands/check_output.h"
#include "commands/command_output.h"
#include "commands/evaluation_steps.h"
#include "distributed/ranks.h"
#include "eval/generations.h"

namespace winnow {

Json GenerateFile(const GenerateRequest& request, const Settings& settings) {
  OnLead([&] { CheckOutput(request); });
  NamedModel model(request.model, settings);
  const std::vector<Prompt> rows = PromptsToComplete(request, model, settings);
  const std::vector<Tokens> prompts = IdsOf(rows);
  const CommandOutput output(request.out, model, settings, [&] {
    return Json{{"the prompts", prompts}, {"the options of generation", InputsOf(request.options)}};
  });
  Decoder decoder = model.MakeDecoder();
  const std::vector<Completion> completions =
      Generate(decoder, prompts, request.options, settings.seed.value_or(0), "generating",
               output.savepoint());

  int64_t tokens = 0;
  int64_t stopped = 0;
  for (const Completion& completion : completions) {
    tokens += std::ssize(completion.ids);
    stopped += completion.stopped ? 1 : 0;
  }
  return output.Finish([&]() -> Json {
    WriteGenerations(request.out, prompts, completions, model.codec(), LabelsOf(rows));
    return {{"generations", request.out},
            {"rows", completions.size()},
            {"tokens", tokens},
            {"stopped", stopped}};
  });
}

}  // namespace winnow
