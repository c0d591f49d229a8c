#include "calibration/statistics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "calibration/plugins.h"
#include "io/build.h"
#include "io/progress.h"

namespace winnow {
namespace {

constexpr int kFormat = 1;
constexpr const char* kMetadataKey = "winnow-statistics";

std::string Prefix(size_t source) { return absl::StrCat(source, "/"); }

// The shapes of statistics that this build does not know cannot be checked, nor will they be used.
void CheckFields(const SourceStatistics& source, const ModelConfig& config) {
  const std::vector<std::string> known = StatisticRegistry().names();
  for (const auto& [key, tensor] : source.fields) {
    const std::string spec = key.substr(0, key.rfind('/'));
    if (std::count(known.begin(), known.end(), NameOf(spec)) == 0) continue;
    for (Field& field : StatisticRegistry().Make(spec).object->fields(ShapeOf(config))) {
      field.shape.insert(field.shape.begin(), std::ssize(config.moe_layers));
      const auto found = source.fields.find(spec + "/" + field.name);
      if (found == source.fields.end() || !found->second.sizes().equals(field.shape) ||
          found->second.scalar_type() != at::kDouble ||
          !found->second.isfinite().all().item<bool>()) {
        throw InputError("is damaged: '", spec, "/", field.name, "' of source '", source.name,
                         "' must be finite, float64 and of shape [",
                         absl::StrJoin(field.shape, ", "), "]");
      }
    }
  }
}

SourceStatistics ReadSource(const Json& json, const SafetensorsFile& file, size_t index) {
  SourceStatistics source{Get<std::string>(json, "name"), Get<std::string>(json, "fingerprint"),
                          Get<int64_t>(json, "sequences"), Get<int64_t>(json, "tokens")};
  if (source.tokens < 1) {
    throw InputError("is damaged: source ", Excerpt(json), " has no tokens");
  }
  const std::string prefix = Prefix(index);
  for (const auto& [name, tensor] : file.tensors()) {
    if (name.starts_with(prefix)) source.fields[name.substr(prefix.size())] = tensor;
  }
  return source;
}

void AddFile(const SafetensorsFile& file, const Checkpoint& checkpoint, Statistics& statistics) {
  const auto text = file.metadata().find(kMetadataKey);
  if (text == file.metadata().end()) {
    throw InputError("holds no statistics; `winnow calibrate` writes such a file");
  }
  const Json json = ParseJson(text->second);
  CheckFormat(json, kFormat);
  if (const auto model = Get<std::string>(json, "model"); model != checkpoint.Fingerprint()) {
    throw InputError("was measured on another model (fingerprint ", model.substr(0, 12), ") than ",
                     checkpoint.folder(), " (", checkpoint.Fingerprint().substr(0, 12), ")");
  }
  statistics.dtype = Get<std::string>(json, "dtype");
  std::map<std::string, std::string> plugins;
  for (const auto& [name, hash] : Member(json, "plugins").items())
    plugins[name] = As<std::string>(hash, name);
  WarnOfChangedPlugins(plugins, file.path());
  statistics.plugins.merge(plugins);
  for (const auto& key : Get<std::vector<std::string>>(json, "maxima")) {
    statistics.maxima.insert(key);
  }
  const auto earlier = std::ssize(statistics.sources);
  const Json& sources = ListMember(json, "sources");
  for (size_t index = 0; index < sources.size(); ++index) {
    SourceStatistics source = ReadSource(sources[index], file, index);
    CheckFields(source, checkpoint.config());
    const auto end = statistics.sources.begin() + earlier;
    const auto same = std::find_if(statistics.sources.begin(), end, [&](const auto& other) {
      return other.fingerprint == source.fingerprint;
    });
    if (same == end) {
      statistics.sources.push_back(std::move(source));
    } else {
      same->fields.merge(source.fields);
    }
  }
}

}  // namespace

bool Statistics::Has(const std::string& statistic) const {
  const std::string prefix = statistic + "/";
  return !sources.empty() && std::all_of(sources.begin(), sources.end(), [&](const auto& source) {
    const auto field = source.fields.lower_bound(prefix);
    return field != source.fields.end() && field->first.starts_with(prefix);
  });
}

Tensor Statistics::Get(int layer, const std::string& statistic, const std::string& field) const {
  const std::string spec = StatisticRegistry().Make(statistic).spec;
  TORCH_CHECK(Has(spec), "the statistic '", statistic, "' was not asked for");
  const std::string key = spec + "/" + field;
  TORCH_CHECK(sources[0].fields.contains(key), "the statistic '", statistic, "' has no field '",
              field, "'");
  const int64_t index = std::find(layers.begin(), layers.end(), layer) - layers.begin();
  bool weighted = false;
  double weights = 0;
  double tokens = 0;
  for (const SourceStatistics& source : sources) {
    weighted = weighted || source.weight.has_value();
    weights += source.weight.value_or(1);
    tokens += static_cast<double>(source.tokens);
  }
  Tensor total;
  for (const SourceStatistics& source : sources) {
    Tensor value = source.fields.at(key)[index];
    if (maxima.contains(key)) {
      total = total.defined() ? total.maximum(value) : value.clone();
      continue;
    }
    const double share = source.weight.value_or(1) / weights;
    value = value * (weighted ? share * tokens / static_cast<double>(source.tokens) : 1);
    total = total.defined() ? total + value : value;
  }
  return total;
}

void WarnOfChangedPlugins(const std::map<std::string, std::string>& measured_by,
                          const std::string& place) {
  for (const auto& [name, hash] : measured_by) {
    const Plugin* plugin = PluginOf("statistic", name);
    if (plugin == nullptr || hash == plugin->sha256) continue;
    Warn(Concat(place, ": '", name, "' was measured by another build of ", plugin->Title(),
                "; calibrate again if that statistic has changed"));
  }
}

void WriteStatistics(const Statistics& statistics, const Path& path) {
  NamedTensors tensors;
  Json sources = Json::array();
  for (const SourceStatistics& source : statistics.sources) {
    for (const auto& [key, tensor] : source.fields) tensors[Prefix(sources.size()) + key] = tensor;
    sources.push_back({{"name", source.name},
                       {"fingerprint", source.fingerprint},
                       {"sequences", source.sequences},
                       {"tokens", source.tokens}});
  }
  const Json json = {
      {"format", kFormat},           {"model", statistics.model}, {"winnow", Version()},
      {"build", BuildFingerprint()}, {"dtype", statistics.dtype}, {"layers", statistics.layers},
      {"maxima", statistics.maxima}, {"sources", sources},        {"plugins", statistics.plugins}};
  WriteSafetensors(path, tensors, {{kMetadataKey, DumpLine(json)}});
}

Statistics ReadStatistics(const std::vector<Path>& paths, const Checkpoint& checkpoint,
                          Mapping mapping) {
  Statistics statistics{.layers = checkpoint.config().moe_layers};
  for (const Path& path : paths) {
    const SafetensorsFile file(path, mapping);
    AtPlace(path, [&] { AddFile(file, checkpoint, statistics); });
    statistics.model = checkpoint.Fingerprint();
  }
  return statistics;
}

}  // namespace winnow
