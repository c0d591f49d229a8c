#pragma once

// A tokenizer's files arrive with a downloaded model, so they are read within limits.

#include <optional>

#include "io/files.h"
#include "io/json.h"

namespace winnow {

inline constexpr char kTokenizerJson[] = "tokenizer.json";
inline constexpr char kRankFile[] = "tiktoken.model";

// Returns whether anything is at `path`. Unlike `exists`, it is also true if the check itself
// fails, so that reading the file then reports the cause.
bool IsPresent(const Path& path);

// Returns the file that holds the model's vocabulary: its tokenizer.json, else its tiktoken.model,
// else nothing.
std::optional<Path> TokenizerFile(const Path& model_folder);

// Reads the JSON object in tokenizer_config.json or a file like it. Returns an empty object if
// there is no such file.
Json ReadSettingsFile(const Path& path);

}  // namespace winnow
