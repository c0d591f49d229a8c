// What an export does with a model's block for multi-token prediction (MTP).
#pragma once

#include <optional>

#include "checkpoint/plan/variant.h"

namespace winnow {

// The block's fate under a variant's plan. It is kept as it is if it is dense, or if the plan
// leaves the number and the width of the router's experts as they are. Otherwise it is cut to that
// shape, if the plan has chosen its experts.
struct MtpExport {
  // Throws an InputError if the plan's choice does not fit the block.
  explicit MtpExport(const Variant& variant);

  // Returns the bytes of the block in the export.
  int64_t Bytes(const Checkpoint& model) const;

  bool kept = false;
  std::string why_dropped;     // empty unless the model has a block that is not kept
  std::optional<Variant> cut;  // of OpenMtp()'s checkpoint, if the block's experts change
};

// Returns the bytes of all the tensors of an export, with its block for multi-token prediction.
inline int64_t ExportedBytes(const Variant& variant, Layout layout) {
  return variant.Size(layout).bytes + MtpExport(variant).Bytes(variant.checkpoint());
}

// Returns how many router slots each of the variant's MoE layers has, or nothing if they differ.
std::optional<int> SlotsInEachLayer(const Variant& variant);

}  // namespace winnow
