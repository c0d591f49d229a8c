#pragma once

#include "io/files.h"

namespace winnow {

// Returns whether two files that TokenizerFile() found give their ordinary tokens the same ids. The
// files may be of different formats. Added tokens are not compared, and a tokenizer.json that has
// no vocabulary agrees with any file.
bool SameVocabulary(const Path& first, const Path& second);

}  // namespace winnow
