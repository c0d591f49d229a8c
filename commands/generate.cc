// The command generate.

#include "engine/generate.h"

#include "commands/check_output.h"
#include "commands/command_output.h"
#include "distributed/ranks.h"
#include "eval/generations.h"
#include "experiments/generation_warnings.h"
#include "experiments/model_cost.h"

namespace winnow {

Json GenerateFile(const GenerateRequest& request, const Settings& settings) {
  OnLead([&] { CheckOutput(request); });
  CheckSampling(request.options.sampling);
  NamedModel model(request.model, settings);
  const std::vector<Prompt> rows =
      ReadPrompts(request.prompts, model.codec(), model.config().context,
                  {request.samples, settings.seed.value_or(0)});
  const std::vector<Tokens> prompts = IdsOf(rows);
  WarnIfFewer(request.prompts, prompts.size(), request.samples);
  RequireFit(model, [&](const ModelCost& cost) { cost.Generate(prompts, request.options); });
  for (const std::string& warning :
       GenerationWarnings(model, settings, request.options.ignore_stop)) {
    Warn(warning);
  }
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
