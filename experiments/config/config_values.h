// The kinds of value that several parts of a config hold.
#pragma once

#include "experiments/config/config_node.h"
#include "experiments/data_source.h"

namespace winnow {

// What the path of a data file that comes with winnow begins with.
inline constexpr std::string_view kBundled = "winnow:";

// Turns `text` into a name for a variant or a source that the user has not named. The name is safe
// in a file name, and short enough to take a suffix.
std::string NameFor(const std::string& text);
// Reads a name that the user gives. It may be in any script, but has no control characters.
std::string ReadName(const ConfigNode& node);

// Reads a model's name. Returns an absolute path if that path exists or the text cannot be a hub
// name, and otherwise the hub name.
std::string ReadModel(const ConfigNode& node);
// Reads a path and makes it absolute. Throws an InputError if nothing is there.
Path ExistingFile(const ConfigNode& node);
// Returns the keys that say where data is and how to read it, followed by `further`.
std::vector<std::string> DataKeys(const std::vector<std::string>& further = {});
// Reads where data is, from a path alone or from a map whose keys the caller has checked. A local
// path is made absolute.
DataSpec ReadDataOf(const ConfigNode& node);
// Reads where data is, from a path alone or from a map that has no keys but DataKeys().
DataSpec ReadData(const ConfigNode& node);
// Reads a chat template's arguments as an object, which is empty if the node is absent.
Json ReadTemplateArgs(const ConfigNode& node);
// Reads a ratio that is written as 0.25 or as 25%.
double ReadRatio(const ConfigNode& node);

// Reads one source or a list of them, whose names must differ. Each is a path alone, or a map of
// DataKeys(), name, samples and `further_keys`; what it leaves out is taken from `defaults`. The
// path may be kSelf if `further_keys` has "prompts".
std::vector<SourceSpec> ReadSources(const ConfigNode& node, const SourceSpec& defaults,
                                    const std::vector<std::string>& further_keys);

}  // namespace winnow
