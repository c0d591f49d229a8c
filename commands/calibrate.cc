// The command calibrate.

#include "commands/check_output.h"
#include "commands/command_data.h"
#include "commands/command_output.h"
#include "distributed/ranks.h"
#include "strategy/planning.h"

namespace winnow {

Json CalibrateModel(const CalibrateRequest& request, const Settings& settings) {
  OnLead([&] { CheckOutput(request); });
  std::vector<std::string> specs = request.methods;
  const std::set<std::string> wanted = StatisticsToCollect(specs);
  NamedModel model(request.model, settings);
  model.config().RequireExperts();
  std::vector<DataSource> sources = OpenSources(request.data, model, settings.seed.value_or(0));
  int64_t tokens_cut = 0;
  for (const DataSource& source : sources) tokens_cut += source.cut().tokens;
  const CommandOutput output(
      request.out, model, settings,
      [inputs = Json{{"the data", InputsOf(sources)}, {"--for", wanted}}] { return inputs; });
  const Statistics statistics =
      Measure(model, std::move(sources), wanted, output.savepoint()).statistics;
  WarnOfUnusedExperts(statistics);

  int64_t sequences = 0;
  int64_t tokens = 0;
  for (const SourceStatistics& source : statistics.sources) {
    sequences += source.sequences;
    tokens += source.tokens;
  }
  return output.Finish([&]() -> Json {
    WriteStatistics(statistics, request.out);
    return {{"statistics", request.out},
            {"sequences", sequences},
            {"tokens", tokens},
            {"tokens_cut", tokens_cut},
            {"for", specs}};
  });
}

}  // namespace winnow
