// Removes experts from a GGUF model. Each that stays is copied byte for byte, in any quantisation.
#pragma once

#include <map>

#include "checkpoint/gguf/gguf_model.h"

namespace winnow {

// What one MoE layer keeps: for each slot of the result, a row of the router and an expert.
struct KeptSlots {
  std::vector<int> router_rows;
  std::vector<int> experts;
};

class GgufCut {
 public:
  // Plans the output. `kept` has equally many slots for each MoE layer. With `keep_split` the
  // output has the model's files, and otherwise one. Layers for multi-token prediction are dropped,
  // since they must have as many experts as the others. `method` is recorded in the metadata.
  GgufCut(const GgufModel& model, const std::map<int, KeptSlots>& kept, bool keep_split,
          const std::string& method);

  // Returns the size of all the output's files.
  int64_t Bytes() const;
  // Writes the files, one at each of `paths`, through a small buffer. They appear only when all are
  // whole, and the first appears last.
  void Write(const std::vector<Path>& paths) const;

 private:
  // A range of one of the model's files.
  struct Piece {
    int64_t offset;
    int64_t bytes;
  };
  struct Source {
    Path path;
    std::vector<Piece> pieces;
  };
  struct Output {
    GgufHeader header;
    std::vector<Source> sources;  // one for each tensor
  };

  std::vector<Output> outputs_;
};

}  // namespace winnow
