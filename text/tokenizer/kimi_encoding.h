#pragma once

#include <memory>

#include "io/files.h"
#include "text/tokenizer/encoding.h"

namespace winnow {

// Reads the folder's tiktoken.model and tokenizer_config.json as the class TikTokenTokenizer of
// Kimi and Moonlight does, without running it. Nothing is added around a sequence. Throws an
// InputError if the folder's tokenizer is of another class.
std::unique_ptr<const Encoding> ReadKimiEncoding(const Path& model_folder);

}  // namespace winnow
