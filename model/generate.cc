#include "model/generate.h"

#include "io/random.h"
#include "io/units.h"
#include "ops/sample.h"

namespace winnow {
namespace {

// The most tokens that a prompt and its completion may have together.
int64_t LongestWith(const Tokens& prompt, const GenerationOptions& options,
                    const ModelConfig& config) {
  return std::min<int64_t>(std::ssize(prompt) + options.max_new_tokens,
                           options.max_length > 0 ? options.max_length : config.context);
}

class Generator {
 public:
  Generator(Decoder& decoder, std::span<const Tokens> prompts, const GenerationOptions& options,
            uint64_t seed)
      : decoder_(decoder),
        prompts_(prompts),
        options_(options),
        seed_(seed),
        completions_(prompts.size()) {}

  std::vector<Completion> Run(const std::string& label) {
    int64_t work = 0;
    for (int64_t index = 0; index < std::ssize(prompts_); ++index) {
      TORCH_CHECK(!prompts_[index].empty() && Limit(index) > 0);
      work += std::ssize(prompts_[index]) + Limit(index);
    }
    const auto [rows, positions] = PlanCache(decoder_, prompts_, options_);
    KvCache cache(decoder_.config(), decoder_.runtime(), rows, positions);
    Progress progress(label, work);
    while (waiting_ < std::ssize(prompts_) || !active_.empty()) {
      std::vector<Continuation> continuations;
      for (const int64_t index : active_) {
        continuations.push_back({completions_[index].ids.back(), Length(index) - 1});
      }
      const Batch batch(continuations, Admit(rows), decoder_.config(), decoder_.runtime());
      Extend(batch, decoder_.Step(batch, cache));
      progress.Advance(batch.size() + Retire(cache));
    }
    return std::move(completions_);
  }

 private:
  // The most tokens that a prompt's completion may have.
  int64_t Limit(int64_t index) const {
    return LongestWith(prompts_[index], options_, decoder_.config()) - std::ssize(prompts_[index]);
  }

  int64_t Length(int64_t index) const {
    return std::ssize(prompts_[index]) + std::ssize(completions_[index].ids);
  }

  // Gives free rows to waiting prompts, a batch's worth of tokens at most, and returns those
  // prompts.
  std::span<const Tokens> Admit(int64_t rows) {
    const int64_t first = waiting_;
    int64_t tokens = 0;
    while (waiting_ < std::ssize(prompts_) && std::ssize(active_) < rows) {
      tokens += std::ssize(prompts_[waiting_]);
      if (waiting_ > first && tokens > decoder_.memory().batch_tokens) break;
      active_.push_back(waiting_++);
    }
    return prompts_.subspan(first, waiting_ - first);
  }

  // Adds a token to every active sequence.
  void Extend(const Batch& batch, const Tensor& hidden) {
    std::vector<int64_t> last_tokens;
    std::vector<double> draws;
    int64_t end = 0;
    for (int64_t row = 0; row < std::ssize(active_); ++row) {
      end += row < batch.continued ? 1 : batch.lengths[row - batch.continued];
      last_tokens.push_back(end - 1);
      draws.push_back(UniformDraw(seed_, active_[row], completions_[active_[row]].ids.size()));
    }
    const Tensor logits = Logits(hidden.index_select(0, Indices(last_tokens, hidden.device())),
                                 decoder_.head(), decoder_.runtime());
    if (!logits.amax().isfinite().item<bool>()) {
      throw InputError(decoder_.variant().checkpoint().folder(),
                       ": the output head gives a NaN or an infinity");
    }
    const std::vector<int64_t> tokens = SampleTokens(logits, options_.sampling, draws);
    const Tokens& stops = decoder_.config().stop_tokens;
    for (size_t row = 0; row < active_.size(); ++row) {
      Completion& completion = completions_[active_[row]];
      completion.ids.push_back(static_cast<Token>(tokens[row]));
      completion.stopped =
          !options_.ignore_stop && std::count(stops.begin(), stops.end(), tokens[row]) > 0;
    }
  }

  // Frees the rows of finished sequences, and keeps the active rows first in the cache. Returns the
  // work that was counted for those sequences and will not be done.
  int64_t Retire(KvCache& cache) {
    int64_t saved = 0;
    for (int64_t row = std::ssize(active_) - 1; row >= 0; --row) {
      const int64_t index = active_[row];
      const int64_t left = Limit(index) - std::ssize(completions_[index].ids);
      if (left > 0 && !completions_[index].stopped) continue;
      saved += left + 1;
      const int64_t last = std::ssize(active_) - 1;
      if (row != last) cache.MoveRow(last, row, Length(active_[last]) - 1);
      active_[row] = active_[last];
      active_.pop_back();
    }
    return saved;
  }

  Decoder& decoder_;
  const std::span<const Tokens> prompts_;
  const GenerationOptions& options_;
  const uint64_t seed_;
  std::vector<Completion> completions_;
  std::vector<int64_t> active_;  // the prompt in each row of the cache
  int64_t waiting_ = 0;          // the first prompt that has not started
};

}  // namespace

CacheShape PlanCache(const Decoder& decoder, std::span<const Tokens> prompts,
                     const GenerationOptions& options) {
  int64_t positions = 1;
  for (const Tokens& prompt : prompts) {
    positions = std::max(positions, LongestWith(prompt, options, decoder.config()));
  }
  const int64_t row_bytes = positions * KvCache::BytesPerToken(decoder.config(), decoder.runtime());
  const int64_t fitting = decoder.memory().cache_bytes / row_bytes;
  if (fitting == 0) {
    throw InputError("the KV cache of one sequence of ", positions, " tokens takes ",
                     FormatBytes(row_bytes), ", and ", FormatBytes(decoder.memory().cache_bytes),
                     " is left for it; ask for fewer new tokens, or give more memory");
  }
  const int64_t usual = decoder.runtime().device.is_cuda() ? 256 : 64;
  return {std::min({options.batch > 0 ? options.batch : usual, fitting, std::ssize(prompts)}),
          positions};
}

std::vector<Completion> Generate(Decoder& decoder, std::span<const Tokens> prompts,
                                 const GenerationOptions& options, uint64_t seed,
                                 const std::string& label) {
  if (prompts.empty()) return {};
  if (!decoder.memory().resident) {
    Warn("the model does not fit in the memory, so every new token loads all layers: this is slow");
  }
  return Generator(decoder, prompts, options, seed).Run(label);
}

}  // namespace winnow
