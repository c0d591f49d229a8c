// Where every tensor of a variant goes in the files that it is written to. That depends on the
// plan's groups and slots, and not on the experts' values, so it is known before a refit.
#pragma once

#include "checkpoint/plan/variant.h"

namespace winnow {

// What a variant is written as.
enum class Destination {
  kPlan,     // a plan's file of tensors, which then holds the routers and every expert
  kStock,    // the shards of a checkpoint in Layout::kStock
  kCompact,  // the shards of a checkpoint in Layout::kCompact
};

inline Destination DestinationOf(Layout layout) {
  return layout == Layout::kStock ? Destination::kStock : Destination::kCompact;
}

// The weight files of a variant: their names and sizes, and the byte offset of every tensor.
struct Blueprint {
  // Lays out the files, reserving enough room in each header for `metadata`.
  Blueprint(const Variant& variant, Destination destination, const Metadata& metadata);

  struct WeightsFile {
    std::string name;
    std::vector<TensorSpec> specs;  // in the order of their data
    int64_t header_bytes = 0;
    int64_t bytes = 0;  // with the header
  };
  // A tensor of the files. If that is a fused one, `index` chooses one expert's part of it.
  struct Part {
    std::string tensor;
    int64_t index = 0;
  };
  // A tensor of the variant. A stock checkpoint repeats a merged expert, so it may fill many parts.
  struct Piece {
    TensorSpec spec;
    std::vector<Part> parts;
  };
  using Pieces = std::map<std::string, Piece>;
  // The tensors that a plan decides.
  struct Planned {
    std::map<int, Pieces> shared;  // by layer: the shared experts' tensors that narrowing changes
    // In `routers` and `experts`, the pieces are keyed by their names within the MoE block.
    std::map<int, Pieces> routers;                  // by layer
    std::map<std::pair<int, int>, Pieces> experts;  // by layer and planned expert
  };
  // A byte offset in one of `files`.
  struct Place {
    size_t file;
    int64_t offset;

    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  // Returns where each of the piece's parts starts.
  std::vector<Place> PlacesOf(const Piece& piece) const;
  // Returns the total bytes of the files, less those of the experts in layers before `layer`.
  int64_t BytesFrom(int layer) const;

  std::vector<WeightsFile> files;
  std::map<std::string, Place> starts;  // where each tensor of the files starts
  Pieces fixed;                         // what no plan changes, by its name in the source
  Planned model;
  Planned mtp;  // of MtpExport::cut, if there is one
};

}  // namespace winnow
