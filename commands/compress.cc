// The command compress.

#include <absl/strings/str_cat.h>

#include "checkpoint/mtp.h"
#include "checkpoint/plan/export.h"
#include "checkpoint/plan/mtp_plan.h"
#include "commands/check_output.h"
#include "commands/command_data.h"
#include "commands/command_output.h"
#include "commands/compress_gguf.h"
#include "commands/compression_card.h"
#include "commands/compression_steps.h"
#include "distributed/ranks.h"
#include "io/disk_usage.h"
#include "strategy/mtp_cut.h"

namespace winnow {
namespace {

// `bytes` is the peak of an unbroken command. What an earlier start saved is a part of that.
void RequireRoom(const Path& out, int64_t bytes, const Savepoint& savepoint) {
  OnLead([&] {
    const int64_t saved = savepoint.SavedBytes();
    RequireFreeDisk(out, bytes - saved,
                    saved > 0 ? "the rest of the checkpoint" : "the checkpoint");
  });
}

// Returns what will become of the model's block for multi-token prediction.
std::string ForecastOfMtp(const CompressRequest& request, const CheckedCompression& checked,
                          const std::shared_ptr<const Checkpoint>& model) {
  const bool has_data = !request.data.data.empty();
  if (!checked.method) {
    const MtpExport mtp(Variant(model, checked.plan));
    const bool will_choose = has_data && !checked.plan.mtp.drop && RunsMtp(*model);
    return mtp.kept || will_choose ? "kept" : "dropped, " + mtp.why_dropped;
  }
  if (checked.method->options.IsOn("drop_mtp")) return "dropped, as asked";
  if (!HasMtpExperts(*model)) return "kept";
  std::string why = WhyMtpCannotOpen(*model);
  if (why.empty() && !has_data && !request.has_statistics())
    why = "there is no --data to run it on";
  return why.empty() ? "kept" : "dropped if the router shrinks, since " + why;
}

}  // namespace

Json CompressModel(const CompressRequest& request, const Settings& settings) {
  if (NamesGguf(request)) return FromLead([&] { return CompressGguf(request, /*dry_run=*/false); });
  OnLead([&] { CheckOutput(request); });
  NamedModel model(request.model, settings);
  model.config().RequireExperts();
  const Layout layout = LayoutOf(request);
  const uint64_t seed = settings.seed.value_or(0);
  std::vector<DataSource> sources = OpenSources(request.data, model, seed);
  const CommandOutput output(request.out, model, settings,
                             [&, data = InputsOf(sources)] { return InputsOf(request, data); });
  const CheckedCompression checked(request, model, sources, seed);
  RequireRoom(request.out, checked.disk_bytes, output.savepoint());
  Plan plan = PlanFor(request, checked, model, std::move(sources), seed,
                      {request.out, output.savepoint(), DestinationOf(layout)});
  return output.Finish([&] {
    const Variant variant(model.checkpoint(), std::move(plan));
    Export(variant, layout, request.out, model.runtime(),
           ModelCard(variant, layout, model, SectionsOf(request, settings, model)));
    Json summary = {{"checkpoint", request.out}};
    summary.update(SummaryOf(variant, layout));
    return summary;
  });
}

Json DescribeCompression(const CompressRequest& request, const Settings& settings) {
  if (NamesGguf(request)) return CompressGguf(request, /*dry_run=*/true);
  CheckOutput(request);
  NamedModel model(request.model, settings);
  model.config().RequireExperts();
  const uint64_t seed = settings.seed.value_or(0);
  const std::vector<DataSource> sources = OpenSources(request.data, model, seed);
  const Speeds speeds =
      sources.empty() ? Speeds() : MeasureSpeeds(model.ExpectedRuntime(), model.stored_type());
  const CheckedCompression checked(request, model, sources, seed, speeds);
  Statistics stored;
  if (checked.method && !request.statistics.empty() && model.has_weights())
    stored = StoredStatistics(request, *checked.method, model);
  if (request.statistics.empty() || model.has_weights())
    ReadWeights(request.weights, sources, stored);
  RequireFreeDisk(request.out,
                  checked.disk_bytes - BytesOnDisk({HiddenPath(request.out, ".resume")}),
                  "the checkpoint");

  const int64_t original_bytes = StoredSize(model).whole().bytes;
  Json summary = {
      {"checkpoint", request.out},
      {"method", checked.method ? Json(checked.method->spec) : checked.plan.provenance["method"]},
      {"layout", request.compact ? "compact" : "stock"}};
  if (checked.method) summary["shape"] = DescribeBudget(checked.budget);
  for (const DataSource& source : sources)
    summary["data"].push_back(absl::StrCat(source.spec().name, " (", source.Describe(), ")"));
  summary.update({{"original_bytes", original_bytes}, {"bytes", checked.bytes}});
  if (model.has_weights() && !model.checkpoint()->inventory().mtp.empty())
    summary["multi_token_prediction"] = ForecastOfMtp(request, checked, model.checkpoint());
  if (!model.has_weights()) summary["download_bytes"] = original_bytes;
  if (!sources.empty())
    summary.update({{"memory_bytes", checked.cost.memory}, {"runs", checked.cost.Placement()}});
  summary.update({{"disk_bytes", checked.disk_bytes},
                  {"free_disk_bytes", FreeDisk(request.out)},
                  {"estimated_seconds", std::ceil(checked.cost.seconds)}});
  return summary;
}

}  // namespace winnow
