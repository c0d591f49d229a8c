// What a checkpoint's config files say about its quantisation. The format of each weight follows
// from its own tensors (stored_weight.h), so one checkpoint may mix several.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/json.h"

namespace winnow {

struct Scheme;

struct Quantization {
  enum Kind {
    kNone,
    kDecodable,
    kOpaque,  // an unsupported format: its tensors can be copied but not decoded
  };
  Kind kind = kNone;
  std::string name;  // empty if nothing is quantised, not even the KV cache
  std::shared_ptr<const std::vector<Scheme>> schemes;  // see SchemesOf() in schemes/scheme.h

  int required_multiple = 1;   // an expert can be stored only at a width that is a multiple of this
  int64_t block_multiple = 1;  // a multiple of this also leaves every block of a scale whole

  // For the memory plan.
  bool decodes_to_float32 = false;  // otherwise a decoded weight has at most 16 bits an element
  int decoding_bytes = 0;           // the most bytes for each element while a weight is decoded
  bool has_quantized_head = false;  // known only once the weights are open
};

// Reads the "quantization_config" of `config`, which is the decoder's part of the file at `path`,
// and ModelOpt's hf_quant_config.json if that lies beside it. An unknown method gives kOpaque.
// Throws an InputError that names the file at fault.
Quantization ReadQuantization(const Json& config, const Path& path);

class Shards;

// Returns `stated` completed with what only the tensors show. A checkpoint whose weights were cast
// to FP8, for example, says nothing of that in its config.
Quantization AsStored(Quantization stated, const Shards& shards);

}  // namespace winnow
