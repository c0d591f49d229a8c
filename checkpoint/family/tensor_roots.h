// How a checkpoint spells the beginnings of its tensors' names.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/family/config.h"
#include "checkpoint/format/shards.h"

namespace winnow {

// Returns the other names that transformers accepts for `name`: with a leading "model." added, or
// removed.
std::vector<std::string> OtherSpellings(const std::string& name);

// Returns the name under which the weight files have the tensor whose released name is `name`: one
// that Family::saved_names makes of it, or else `name` itself.
std::string SavedName(const std::string& name, const Family& family, const Shards& shards);

// Returns the name prefixes under which the weight files have the decoder and the head. Returns the
// usual prefixes if the files have none that winnow knows.
TensorRoots FindRoots(const ModelConfig& config, const Shards& shards);

// Returns a likely reason why there is no tensor of this name, as "; ..." to end a message with.
// Returns "" if it finds none.
std::string WhyMissing(const std::string& name, const Shards& shards);

}  // namespace winnow
