// Reading checked values from a model's config. Each function throws an InputError for a value that
// is out of its range, or that is required and absent.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "checkpoint/family/expected_weight.h"
#include "io/json.h"

namespace winnow {

// Returns `value`, which must be from 1 to `most`. `key` names it in the error.
inline int CheckCount(int value, const std::string& key, int most = 1 << 24) {
  if (value < 1 || value > most) {
    throw InputError("'", key, "' must be from 1 to ", most, ", not ", value);
  }
  return value;
}

// Returns the whole number under `key`, or `fallback` if it is absent. It must be from 1 to 2^24.
inline int Count(const Json& json, const std::string& key, std::optional<int> fallback = {}) {
  return CheckCount(fallback ? Find<int>(json, key).value_or(*fallback) : Get<int>(json, key), key);
}

inline constexpr int kMostLayers = 10'000;
// Returns the number of decoder layers.
inline int LayerCount(const Json& json) {
  return CheckCount(Get<int>(json, "num_hidden_layers"), "num_hidden_layers", kMostLayers);
}

// Returns the number under `key`, or `fallback` if it is absent. It must be above 0.
inline double Positive(const Json& json, const std::string& key,
                       std::optional<double> fallback = {}) {
  const double value =
      fallback ? Find<double>(json, key).value_or(*fallback) : Get<double>(json, key);
  if (!(value > 0)) throw InputError("'", key, "' must be above 0, not ", value);
  return value;
}

// Returns the boolean under `key`, or false if it is absent. An empty `key`, which a family has for
// a setting that it lacks, gives false too.
inline bool Flag(const Json& json, const std::string& key) {
  return !key.empty() && Find<bool>(json, key).value_or(false);
}

// Returns whether `key` is not empty and the config has a value other than null for it.
inline bool Given(const Json& json, const std::string& key) {
  return !key.empty() && !Member(json, key).is_null();
}

// Returns `key` if it is true in the config, and otherwise "".
inline std::string KeyIfOn(const Json& json, const std::string& key) {
  return Flag(json, key) ? key : "";
}

// Returns the value of Count() as the size of an axis.
inline Extent ExtentOf(const Json& json, const std::string& key) { return {Count(json, key), key}; }

// Returns the entry of the list under `key` for one of `layers` layers. It must be one of `known`.
inline std::string LayerEntry(const Json& json, const std::string& key, int layer, int layers,
                              const std::vector<std::string>& known) {
  const Json& list = ListMember(json, key);
  if (std::ssize(list) < layers)
    throw InputError("'", key, "' has ", list.size(), " entries for ", layers, " layers");
  auto own = As<std::string>(list[layer], key);
  if (std::ranges::count(known, own) == 0)
    throw InputError(key, ": ", UnknownName("type", own, known));
  return own;
}

// Returns whether `layer_types` gives the layer this type, and not full attention. Empty if the
// config has no such list.
inline std::optional<bool> IsOfLayerType(const Json& json, int layer, int layers,
                                         const std::string& type) {
  if (!Given(json, "layer_types")) return std::nullopt;
  return LayerEntry(json, "layer_types", layer, layers, {type, "full_attention"}) == type;
}

}  // namespace winnow
