#pragma once

#include "io/files.h"
#include "io/json.h"

namespace winnow {

// A tiktoken.model does not say how text is split into words: the model's Python class does. Throws
// an InputError unless `config`, the folder's tokenizer_config.json, names the class of Kimi or
// Moonlight. If the folder has the class's source, that must also spell out Kimi's pattern. The
// source is only searched as text.
void RequireKimiClass(const Path& model_folder, const Json& config);

}  // namespace winnow
