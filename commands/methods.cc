// The command methods.

#include "calibration/plugins.h"
#include "commands/commands.h"
#include "strategy/planning.h"

namespace winnow {

Json ListMethods() {
  Json methods = Json::array();
  for (const std::string& name : StrategyRegistry().names()) {
    const Description& description = StrategyRegistry().Describe(name);
    const Method method = MakeMethod(name);
    Json options = Json::array();
    for (const OptionSpec& option : StrategyRegistry().OptionsOf(name)) {
      options.push_back({{"name", option.name},
                         {"default", option.default_value},
                         {"choices", option.choices},
                         {"help", option.help},
                         {"common", options.size() >= description.options.size()}});
    }
    methods.push_back({{"name", name},
                       {"kind", method.object->narrowing() ? "narrow"
                                : method.object->merges()  ? "merge"
                                                           : "prune"},
                       {"summary", description.summary},
                       {"source", description.source},
                       {"statistics", StatisticsFor({method})},
                       {"reads_data", method.object->reads_data()},
                       {"options", options}});
    if (const Plugin* plugin = PluginOf("method", name)) methods.back()["plugin"] = plugin->Title();
  }
  return methods;
}

}  // namespace winnow
