// Converting between a Sample and the calibration data that it was taken from.
#pragma once

#include "calibration/calibrate.h"
#include "strategy/sample.h"

namespace winnow {

// Throws an InputError if there are fewer tokens than kLeastSample.
void RequireSample(int64_t tokens);

// Returns all non-empty rows of `data` as a sample, in their order.
Sample SampleOfAll(std::span<const CalibrationData> data);
// Returns the same, but throws an InputError if they have fewer tokens than kLeastSample.
Sample WholeSample(std::span<const CalibrationData> data);

// Returns `count` pieces of up to `length` tokens, which start at even steps through the tokens of
// `data`. That must not be empty.
Sample Excerpts(const Sample& data, int64_t count, int64_t length);

// Returns this rank's share of the sample. Each rank gets consecutive sequences, with about equally
// many tokens. The result points into `sample`.
Wave ShareOf(const Sample& sample);
// Returns the sample's sequences grouped by source, with the names and weights that the sources
// have in `data`.
std::vector<CalibrationData> AsData(const Sample& sample, std::span<const CalibrationData> data);
// Returns float32 [tokens], of mean 1: how much each token counts under its source's weight.
Tensor TokenWeights(const Sample& sample, std::span<const CalibrationData> data);

}  // namespace winnow
