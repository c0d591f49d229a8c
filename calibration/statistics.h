#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "calibration/statistic.h"
#include "checkpoint/checkpoint.h"

namespace winnow {

// Returns the sizes of the model's MoE layers.
inline MoeShape ShapeOf(const ModelConfig& config) {
  return {config.experts, config.top_k, config.expert_size(), config.expert_width,
          config.router.groups};
}

// The statistics that calibration collected on one data source.
struct SourceStatistics {
  std::string name;
  std::string fingerprint;  // of its token ids
  int64_t sequences = 0;
  int64_t tokens = 0;
  NamedTensors fields;           // "STATISTIC/FIELD": float64 [MoE layers, ...]
  std::optional<double> weight;  // its weight in a blend of sources; set for planning, not stored
};

// The result of calibration. Each source's statistics are kept apart, so that the sources can be
// blended with any weights without a second pass.
struct Statistics {
  std::string model;        // Checkpoint::Fingerprint()
  std::string dtype;        // of the arithmetic
  std::vector<int> layers;  // the decoder layers that have experts, in the order of a field's rows
  std::set<std::string> maxima;  // the "STATISTIC/FIELD"s that are maxima, and not sums
  std::vector<SourceStatistics> sources;
  // By the name of each statistic that a plugin measured, the plugin's hash at that time.
  std::map<std::string, std::string> plugins;

  // Returns whether every source has the statistic. `statistic` is its canonical name, with
  // options.
  bool Has(const std::string& statistic) const;

  // Returns one layer's field, combined over all sources. Maxima take the largest value. Sums add
  // up, unless some source has a weight: then the result is the weighted mean of the sources'
  // per-token means, times the total number of tokens. A source without a weight counts as 1.
  Tensor Get(int layer, const std::string& statistic, const std::string& field = "sum") const;
  // Returns [experts]: the statistic's sum for each expert, divided by the number of tokens that
  // were routed to it. An expert that no token reached has 0.
  Tensor MeanPerRoutedToken(int layer, const std::string& statistic) const {
    const Tensor count = Get(layer, "count");
    return (Get(layer, statistic) / count).masked_fill(count == 0, 0);
  }
};

// Warns of each statistic whose plugin has changed since it was measured. `place` names them.
void WarnOfChangedPlugins(const std::map<std::string, std::string>& measured_by,
                          const std::string& place);

// Writes the statistics as one safetensors file, which ReadStatistics() reads.
void WriteStatistics(const Statistics& statistics, const Path& path);

// Reads statistics files and combines their sources. A source whose token ids are in several files
// counts once. Throws an InputError if a file was measured on other weights than `checkpoint`'s.
Statistics ReadStatistics(const std::vector<Path>& paths, const Checkpoint& checkpoint,
                          Mapping mapping = Mapping::kReadOnly);

}  // namespace winnow
