#include "checkpoint/format/shards.h"

#include <set>

#include "hub/repository.h"
#include "io/python_json.h"

namespace winnow {

Shards::Shards(const Path& folder, const std::string& entry, Mapping mapping) : mapping_(mapping) {
  if (IsIndex(entry)) {
    OpenIndexed(folder, folder / entry);
  } else {
    Open(folder / entry);
  }
}

Shards Shards::Renamed(std::map<std::string, std::string> names) const {
  Shards view = *this;
  view.locations_.clear();
  for (const auto& [name, stored] : names) view.locations_[name] = locations_.at(stored);
  view.stored_names_ = std::move(names);
  return view;
}

void Shards::Open(const Path& path) {
  const SafetensorsFile& file = files_.emplace_back(path, mapping_);
  for (const auto& [name, tensor] : file.tensors()) {
    if (!locations_.emplace(name, files_.size() - 1).second) {
      throw InputError(path, ": tensor ", name, " is in ", FileOf(name).path().filename(), " too");
    }
  }
}

void Shards::OpenIndexed(const Path& folder, const Path& index) {
  const auto document = ReadPythonJson<SortedJson>(index);
  const auto weight_map = document.find("weight_map");
  if (weight_map == document.end() || !weight_map->is_object() || weight_map->empty()) {
    throw InputError(index, ": 'weight_map' is missing or empty");
  }
  std::set<std::string> names;
  for (const auto& item : weight_map->items()) {
    names.insert(AtPlace(index, [&] { return As<std::string>(item.value(), item.key()); }));
  }
  for (const std::string& name : names) {
    if (name.empty() || name == "." || name == ".." || Path(name).filename() != name) {
      throw InputError(index, ": the shard '", name, "' is not a file of this folder");
    }
    const Path path = folder / name;
    if (!exists(path)) {
      throw InputError(path, ": this shard is missing, though ", index.filename(), " lists it");
    }
    Open(path);
  }
  for (const auto& [tensor, shard] : weight_map->items()) {
    if (!Has(tensor)) {
      throw InputError(index, ": lists tensor ", tensor, " in ", shard, ", which does not hold it");
    }
  }
}

}  // namespace winnow
