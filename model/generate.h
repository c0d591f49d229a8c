#pragma once

#include <span>
#include <string>

#include "model/decoder.h"
#include "model/generation.h"

namespace winnow {

// The KV cache that Generate() would use. Throws an InputError if not even one row fits.
CacheShape PlanCache(const Decoder& decoder, std::span<const Tokens> prompts,
                     const GenerationOptions& options);

// Completes each prompt, up to a stop token, max_new_tokens or max_length.
// Prompts are not empty, and are shorter than that length. A finished sequence makes way for a
// waiting one. A random draw depends on the seed, the prompt's index and the position, never on the
// batch. `label` names the progress bar.
std::vector<Completion> Generate(Decoder& decoder, std::span<const Tokens> prompts,
                                 const GenerationOptions& options, uint64_t seed,
                                 const std::string& label);

}  // namespace winnow
