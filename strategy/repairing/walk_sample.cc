#include "strategy/repairing/walk_sample.h"

#include <absl/strings/str_cat.h>

#include "engine/generate.h"
#include "io/host_memory.h"
#include "io/random.h"
#include "strategy/narrowing/narrow_layer.h"
#include "strategy/narrowing/openers.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

Sample Continued(const Sample& data, int64_t tokens, uint64_t seed, const PlanInputs& inputs) {
  if (tokens == 0) return {};
  const SamplingSize how(tokens, LongestOf(data.sequences), inputs.checkpoint->config());
  Sample sample = Excerpts(data, how.count, how.prompt_tokens);
  {
    Decoder decoder(Variant(inputs.checkpoint), inputs.runtime);
    const std::vector<Completion> completions =
        Generate(decoder, sample.sequences, how.options, SeedFor(seed, "continuations"),
                 "sampling more tokens",
                 inputs.savepoint.Part(absl::StrCat("sampled-", data.tokens(), "-", tokens)));
    for (size_t i = 0; i < completions.size(); ++i)
      std::ranges::copy(completions[i].ids, std::back_inserter(sample.sequences[i]));
  }
  EvictMappedFiles();
  ReturnFreedMemory();
  return sample.Take(tokens);
}

}  // namespace

WalkTokens WalkTokens::Wanted(const Treatment& treatment, const ModelConfig& config, int width,
                              int64_t available, const Runtime& runtime) {
  WalkTokens wanted;
  if (treatment.repair) {
    const Repair& repair = *treatment.repair->object;
    const ModelConfig at_width = config.WithWidth(width);
    wanted.given = std::min(available, repair.tokens());
    wanted.sampled =
        repair.SampledTokens({at_width, runtime, treatment.narrowing.has_value()}, wanted.given);
  } else {
    wanted.given = NarrowingTokens(treatment.narrowing.value(), config, available);
  }
  if (treatment.narrowing) wanted.openers = OpenersFor(wanted.given);
  return wanted;
}

WalkTokens WalkTokens::Within(int64_t count) const {
  if (total() <= count) return *this;
  WalkTokens fewer{.openers = std::min(openers, OpenersFor(count))};
  fewer.given = std::min(given, count - fewer.openers);
  fewer.sampled = std::min(sampled, count - fewer.total());
  return fewer;
}

// A continuation goes on through stop tokens, as packed calibration data does.
SamplingSize::SamplingSize(int64_t tokens, int64_t longest, const ModelConfig& config) {
  const int length =
      std::min(config.context, static_cast<int>(std::clamp<int64_t>(longest, 8, 256)));
  options = {.max_new_tokens = length,
             .max_length = length,
             .sampling = {.temperature = 1},
             .ignore_stop = true};
  count = (tokens + length - 1) / length;
  prompt_tokens = (length + 7) / 8;
}

WalkSample DrawWalkSample(Sample data, const WalkTokens& counts, const Treatment& treatment,
                          uint64_t seed, const PlanInputs& inputs) {
  Sample held_out;
  if (treatment.repair) {
    held_out = data.TakeOneIn(kHeldOutOneIn).Spread(counts.given / kHeldOutOneIn);
    if (held_out.sequences.empty())
      throw InputError("no source has enough tokens to hold some out");
  }
  Sample sample = data.Spread(counts.given - held_out.tokens());
  sample.Append(Continued(sample, counts.sampled, seed, inputs));
  AddOpeners(sample, counts.openers, inputs.checkpoint->config());
  const int64_t trained = sample.tokens();
  sample.Append(held_out);
  return {std::move(sample), trained};
}

}  // namespace winnow
