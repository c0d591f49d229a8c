#pragma once

#include "checkpoint/format/side_files.h"
#include "checkpoint/plan/variant.h"

namespace winnow {

inline constexpr const char* kCardFile = "README.md";

// Returns the source's model card, whatever the case of its name, or an empty path if it has none.
Path CardIn(const Path& source);
// Returns the name under which an export keeps that card, whose claims do not hold for the export.
std::string KeptCardName(const Path& source);

// Writes the variant as a checkpoint, with its plan and the source's side files. Tensor names,
// types, shard boundaries and the config's spelling are the source's. `folder` must be new or
// empty, and appears whole or not at all. `runtime` is used only for its memory limit. `card`,
// unless it is empty, becomes kCardFile.
void Export(const Variant& variant, Layout layout, const Path& folder, const Runtime& runtime = {},
            const std::string& card = "");

}  // namespace winnow
