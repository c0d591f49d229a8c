// The parts of the module winnow_moe._core. Each adds its classes and functions to it.
#pragma once

#include <span>

#include "python/core/call.h"
#include "python/core/loan.h"
#include "python/core/records.h"

namespace winnow::python {

// For the user's strategies, statistics and repairs: what they are given, and what they build on.
void BindBlocks(py::module_& module);
void BindLayers(py::module_& module);
void BindSteps(py::module_& module);
void BindPlugins(py::module_& module);

// For the package's functions.
void BindText(py::module_& module);
void BindModels(py::module_& module);
void BindWeights(py::module_& module);  // BindModels() calls it
void BindRuns(py::module_& module);
void BindOps(py::module_& module);

using LentLayer = Lent<const LayerView>;

// Lends each of the layers.
std::vector<LentLayer> LendAll(std::span<const LayerView> layers, const Loan& loan);
// Returns copies of the views, which are valid as long as those. Throws if there are none.
std::vector<LayerView> ViewsOf(const std::vector<LentLayer>& layers);

}  // namespace winnow::python
