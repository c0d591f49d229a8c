#include "calibration/plugins.h"

#include <absl/strings/str_cat.h>
#include <c10/util/Exception.h>

#include "calibration/options.h"
#include "io/crash_site.h"
#include "io/error.h"

namespace winnow {
namespace {

std::vector<Plugin> plugins;

bool Contains(const Plugin& plugin, const std::string& kind, const std::string& name) {
  return plugin.names.contains(kind) && plugin.names.at(kind).contains(name);
}

}  // namespace

std::string Plugin::Title() const {
  return Concat(path, path.empty() || python_class.empty() ? "" : ":", python_class);
}

void RecordPlugin(Plugin plugin) {
  plugins.push_back(std::move(plugin));
  if (const std::vector<Path> files = PluginFiles(); !files.empty())
    SetDefaultCrashSite("with these plugins loaded: " + Join(files));
}

void ForgetPlugin(const std::string& kind, const std::string& name) {
  std::erase_if(plugins, [&](const Plugin& plugin) { return Contains(plugin, kind, name); });
}

std::vector<Path> PluginFiles() {
  std::vector<Path> files;
  for (const Plugin& plugin : plugins) {
    if (!plugin.path.empty() && std::ranges::count(files, plugin.path) == 0)
      files.push_back(plugin.path);
  }
  return files;
}

const std::vector<Plugin>& LoadedPlugins() { return plugins; }

const Plugin* PluginOf(const std::string& kind, const std::string& spec) {
  for (const Plugin& plugin : plugins) {
    if (Contains(plugin, kind, NameOf(spec))) return &plugin;
  }
  return nullptr;
}

std::string SiteOf(const std::string& kind, const std::string& spec) {
  const Plugin* plugin = PluginOf(kind, spec);
  return absl::StrCat("in the ", kind, " ", spec,
                      plugin == nullptr ? "" : Concat(" of the plugin ", plugin->Title()));
}

// Errors of other types, such as a lack of memory or a lost rank, are for callers to handle.
void RunRegistered(const std::string& kind, const std::string& spec, const std::string& detail,
                   const std::function<void()>& work) {
  const std::string place = SiteOf(kind, spec) + detail;
  const CrashSite site(place);
  if (PluginOf(kind, spec) == nullptr) return work();
  try {
    AtPlace(place, work);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    throw std::runtime_error(absl::StrCat(place, ": ", error.what_without_backtrace()));
  } catch (const std::exception& error) {
    const bool is_general = typeid(error) == typeid(std::runtime_error) ||
                            dynamic_cast<const std::logic_error*>(&error) != nullptr;
    if (!is_general) throw;
    throw std::runtime_error(absl::StrCat(place, ": ", error.what()));
  }
}

}  // namespace winnow
