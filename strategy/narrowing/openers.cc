#include "strategy/narrowing/openers.h"

#include <algorithm>

#include "strategy/sampled_data.h"

namespace winnow {

int64_t OpenersFor(int64_t tokens) { return std::min<int64_t>(tokens / 32, 1'024); }

void AddOpeners(Sample& sample, int64_t count, const ModelConfig& config) {
  Sample openers = Excerpts(sample, count, 1);
  for (int64_t i = 0; i < count; ++i) {
    openers.sequences[i][0] =
        static_cast<Tokens::value_type>((2 * i + 1) * config.vocabulary / (2 * count));
  }
  sample.Append(openers);
}

}  // namespace winnow
