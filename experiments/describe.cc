// The commands that only look: inspect, methods and selftest.

#include "calibration/strategy.h"
#include "experiments/commands.h"
#include "experiments/named_model.h"
#include "ops/kernel_check.h"

namespace winnow {

Json InspectModel(const std::string& model, const Settings& settings) {
  NamedModel named(model, settings);
  const Variant variant(named.checkpoint());
  const Checkpoint& checkpoint = variant.checkpoint();
  const ModelConfig& config = checkpoint.config();
  const bool compact = !config.compact_slots.empty();
  const WeightSize size = variant.Size(Layout::kCompact);
  Json json = {{"path", checkpoint.folder()},
               {"model_type", config.family->model_type},
               {"layout", compact ? "compact" : "stock"},
               {"dtype", DtypeName(checkpoint.dtype())},
               {"shards", checkpoint.shards().files().size()},
               {"parameters", size.parameters},
               {"bytes", size.bytes},
               {"expert_bytes", size.expert_bytes},
               {"vocab_size", config.vocabulary},
               {"context", config.context},
               {"hidden_size", config.hidden},
               {"heads", config.heads},
               {"kv_heads", config.kv_heads},
               {"head_dim", config.head_dim},
               {"layers", config.layers},
               {"moe_layers", config.moe_layers.size()},
               {"experts", config.experts}};
  if (config.moe_layers.empty()) return json;
  json.update({{"top_k", config.top_k},
               {"expert_width", config.expert_width},
               {"expert_tensors", checkpoint.layout().description}});
  if (!compact) return json;
  for (const auto& [layer, plan] : variant.plan().layers) {
    json["stored_experts"].push_back(plan.experts.size());
  }
  return json;
}

Json ListMethods() {
  Json methods = Json::array();
  for (const std::string& name : StrategyRegistry().names()) {
    const Description& description = StrategyRegistry().Describe(name);
    const Method method = StrategyRegistry().Make(name);
    Json options = Json::array();
    for (const OptionSpec& option : description.options) {
      options.push_back({{"name", option.name},
                         {"default", option.default_value},
                         {"choices", option.choices},
                         {"help", option.help}});
    }
    methods.push_back({{"name", name},
                       {"kind", method.object->keeps_router() ? "merge" : "prune"},
                       {"summary", description.summary},
                       {"source", description.source},
                       {"statistics", StatisticsFor({method})},
                       {"options", options}});
  }
  return methods;
}

Json TestKernels(const Settings& settings) {
  Runtime runtime = MakeRuntime(settings.runtime, at::kFloat);
  std::vector dtypes = {at::kFloat, at::kBFloat16, at::kHalf};
  if (settings.runtime.dtype != "auto") dtypes = {runtime.dtype};
  Json reports = Json::array();
  for (const at::ScalarType dtype : dtypes) {
    runtime.dtype = dtype;
    for (const KernelReport& report : CheckKernels(runtime)) {
      reports.push_back({{"kernel", report.kernel},
                         {"device", report.device},
                         {"dtype", report.dtype},
                         {"error", report.error},
                         {"tolerance", report.tolerance},
                         {"failure", report.failure},
                         {"passed", report.passed()}});
    }
  }
  return reports;
}

}  // namespace winnow
