// Which plugins this process has loaded, and what came from each.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/files.h"

namespace winnow {

// A shared object that LoadPlugin() has loaded, or one class that Python has registered.
struct Plugin {
  Path path;           // absolute; empty for a class that comes from no plugin's file
  std::string sha256;  // changes whenever its code does
  // The names that it registered, by their kind: "method", "statistic", "repair", "metric",
  // "checker" or "neuron criterion".
  std::map<std::string, std::set<std::string>> names;
  std::string python_class;  // its name; empty for a shared object

  // Returns what messages call it: its path, its class, or "PATH:CLASS".
  std::string Title() const;
};

// Adds a plugin that has just been loaded to LoadedPlugins().
void RecordPlugin(Plugin plugin);
// Takes the plugin that registered this name out of LoadedPlugins(), if there is one.
void ForgetPlugin(const std::string& kind, const std::string& name);
// Returns this process's plugins, in the order in which they were loaded.
const std::vector<Plugin>& LoadedPlugins();
// Returns their files, each once.
std::vector<Path> PluginFiles();

// Returns the plugin that registered NAME[:options] of this kind, or null if it is built in.
const Plugin* PluginOf(const std::string& kind, const std::string& spec);

// Returns the text for a CrashSite, such as "in the method reap". The text also names the plugin
// that registered `spec`, if one did.
std::string SiteOf(const std::string& kind, const std::string& spec);

// Calls `work`, which runs code that is registered as `spec`. If that code is a plugin's, a crash
// or an error in it says so. `detail` follows the plugin's name, as in ", at layer 3".
void RunRegistered(const std::string& kind, const std::string& spec, const std::string& detail,
                   const std::function<void()>& work);

}  // namespace winnow
