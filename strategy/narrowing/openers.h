// Openers are tokens from all over the vocabulary, each of which is a sequence of its own.
//
// Many models give a sequence's first token a huge state, on which attention then rests. A few
// neurons make that state, and which ones depends on the token. Calibration data has few first
// tokens, so without openers narrowing drops neurons that other texts cannot do without.
#pragma once

#include "checkpoint/family/config.h"
#include "strategy/sample.h"

namespace winnow {

// Returns how many openers go with this many calibration tokens.
int64_t OpenersFor(int64_t tokens);
// Appends `count` openers, at even steps through the vocabulary. Each data source gets as large
// a share of them as it has of the sample's tokens.
void AddOpeners(Sample& sample, int64_t count, const ModelConfig& config);

}  // namespace winnow
