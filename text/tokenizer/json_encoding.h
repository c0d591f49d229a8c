#pragma once

#include <memory>

#include "io/files.h"
#include "text/tokenizer/encoding.h"

namespace winnow {

// Reads the folder's tokenizer.json, which gives the ids of the `tokenizers` library. Takes every
// stage from that file, whatever class tokenizer_config.json names, and then adds the tokens that
// transformers adds. Truncation and padding are ignored, as in transformers.
std::unique_ptr<const Encoding> ReadJsonEncoding(const Path& model_folder);

}  // namespace winnow
