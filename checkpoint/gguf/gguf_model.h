// A Mixture-of-Experts model in one GGUF file or several, as llama.cpp names its parts.
#pragma once

#include "checkpoint/gguf/gguf_file.h"
#include "io/files.h"

namespace winnow {

// Returns all the files of a set, given the name of any: NAME-00001-of-00003.gguf and the others.
// Any other name stands for itself alone.
std::vector<Path> GgufFilesOf(const Path& path);

// What the last size of a tensor counts.
enum class GgufRole {
  kOther,
  kExperts,  // an expert's weights, biases or scales
  kRouter,   // a router's rows or biases
};

struct GgufPlace {
  int layer = -1;  // if it is in none
  GgufRole role = GgufRole::kOther;
};

// Returns what a tensor is, by its name. Throws an InputError for one that depends on the experts
// in a way that winnow cannot cut.
GgufPlace PlaceOfTensor(const std::string& name);

struct GgufPart {
  Path path;
  GgufHeader header;
};

struct GgufModel {
  // Reads the headers of the set that `path` belongs to.
  static GgufModel Open(const Path& path);
  // Throws an InputError unless the parts are a whole model whose experts can be cut.
  explicit GgufModel(std::vector<GgufPart> given);

  // Returns a key of the model's own architecture: "granitemoe.expert_count" for "expert_count".
  std::string Key(const std::string& name) const { return architecture + "." + name; }

  std::vector<GgufPart> parts;  // the first has the model's metadata
  std::string architecture;
  int layers = 0;  // without those for multi-token prediction, which follow them
  int mtp_layers = 0;
  std::vector<int> moe_layers;  // ascending
  int hidden = 0;
  int experts = 0;
  int expert_width = 0;
  int top_k = 0;
  int groups = 1;  // of the router
  int chosen_groups = 1;
};

}  // namespace winnow
