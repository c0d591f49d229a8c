#include "strategy/load_plugin.h"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "calibration/plugins.h"
#include "checkpoint/plan/plan_file.h"
#include "io/context.h"
#include "io/crash_site.h"
#include "io/hash.h"
#include "io/lfs_pointer.h"
#include "strategy/answer_metric.h"
#include "strategy/checker.h"
#include "strategy/neuron_criterion.h"
#include "strategy/repair.h"
#include "strategy/strategy.h"

// From cmake/stamp.cc.in, which is compiled into the library and into every plugin.
extern "C" const char* WinnowStamp();

namespace winnow {
namespace {

// The stamp is looked for in the file's bytes, since another version's plugin may crash as it
// loads.
void CheckStamp(const Path& path) {
  const std::string_view ours = WinnowStamp();
  const std::string_view label = ours.substr(0, ours.find(':') + 2);
  const MappedFile file(path);
  const std::string_view bytes(file.bytes().data(), file.bytes().size());
  RefuseLfsPointer(path, bytes);
  const size_t found = bytes.find(label);
  if (found == bytes.npos) {
    throw InputError(path,
                     ": is no winnow plugin, which is a shared object that links winnow::winnow of "
                     "find_package(winnow)");
  }
  // The section headers come last, and loading a file that is cut short would be a bus error.
  Elf64_Ehdr header = {};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  if (header.e_shoff + size_t{header.e_shnum} * header.e_shentsize > bytes.size())
    throw InputError(path, ": is cut short, or is no shared object");
  const std::string_view theirs =
      bytes.substr(found, std::min<size_t>(bytes.find('\0', found) - found, 200));
  if (theirs != ours) {
    throw InputError(path, ": was built for ", theirs.substr(label.size()), ", and this is ",
                     ours.substr(label.size()), "; build it again against this one");
  }
}

template <typename Base>
std::set<std::string> NamesIn(const Registry<Base>& registry) {
  registry.RequireSound();
  const std::vector<std::string> names = registry.names();
  return {names.begin(), names.end()};
}

std::map<std::string, std::set<std::string>> RegisteredNames() {
  return {{"method", NamesIn(StrategyRegistry())},
          {"statistic", NamesIn(StatisticRegistry())},
          {"neuron criterion", NamesIn(NeuronCriterionRegistry())},
          {"repair", NamesIn(RepairRegistry())},
          {"metric", NamesIn(MetricRegistry())},
          {"checker", NamesIn(CheckerRegistry())}};
}

}  // namespace

void CheckRepairNames(const std::set<std::string>& repairs) {
  for (const std::string& name : repairs) {
    if (IsPlanKey(name)) throw InputError("a repair cannot be called '", name, "'");
  }
  for (const std::string& method : StrategyRegistry().names()) {
    std::set<std::string> keys = {"name"};
    for (const OptionSpec& option : StrategyRegistry().OptionsOf(method)) {
      if (!keys.insert(option.name).second)
        throw InputError("the method '", method, "' would have two options called '", option.name,
                         "'");
    }
  }
}

void LoadPlugin(const Path& path) {
  if (IsPythonPlugin(path)) {
    if (const auto& run = CurrentContext().run_python_plugin) return run(path);
    throw InputError(path, ": is a Python plugin, and this program runs no Python; give the same ",
                     "command to `python -m winnow_moe`");
  }
  CheckStamp(path);
  Plugin plugin{absolute(path).lexically_normal(), Sha256OfFile(path)};
  for (const Plugin& loaded : LoadedPlugins()) {
    if (loaded.sha256 == plugin.sha256) return;
    if (loaded.path == plugin.path)
      throw InputError(path, ": has changed since this process loaded it; start a new process");
  }
  const auto earlier = RegisteredNames();
  AtPlace(path, [&] {
    const CrashSite site(Concat("while loading the plugin ", plugin.path));
    if (dlopen(plugin.path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
      throw InputError("cannot be loaded: ", dlerror());
    plugin.names = RegisteredNames();
    if (plugin.names == earlier)
      throw InputError(
          "registers no method, statistic, repair, metric, checker or neuron criterion");
    for (const auto& [kind, names] : earlier) {
      for (const std::string& name : names) plugin.names[kind].erase(name);
    }
    CheckRepairNames(plugin.names["repair"]);
  });
  RecordPlugin(std::move(plugin));
}

}  // namespace winnow
