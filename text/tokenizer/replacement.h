#pragma once

#include <cstddef>
#include <string>

#include "io/json.h"
#include "text/pattern.h"
#include "text/tokenizer/piece.h"

namespace winnow {

// Limits how much a whole stage may lengthen its input, since the growth of its steps multiplies.
class GrowthLimit {
 public:
  explicit GrowthLimit(size_t input_bytes) : most_(kFactor * input_bytes + kSpare) {}

  // Throws an InputError if an output of `bytes` exceeds the limit.
  void Check(size_t bytes) const;

 private:
  static constexpr size_t kFactor = 32;  // NFKD reaches 11
  static constexpr size_t kSpare = 256;

  size_t most_;
};

// The step Replace, of a normalizer or of a decoder.
class Replacement {
 public:
  explicit Replacement(const Json& settings);

  RewrittenPiece Apply(Piece piece, GrowthLimit limit) const;

 private:
  Pattern pattern_;
  std::string content_;
};

}  // namespace winnow
