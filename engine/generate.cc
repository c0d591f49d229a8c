#include "engine/generate.h"

#include <absl/strings/str_cat.h>

#include "distributed/ranks.h"
#include "engine/generation_pool.h"
#include "engine/stepper.h"
#include "io/random.h"
#include "ops/sample.h"

namespace winnow {
namespace {

// The most tokens that a prompt and its completion may have together.
int64_t LongestWith(const Tokens& prompt, const GenerationOptions& options,
                    const ModelConfig& config) {
  return std::min<int64_t>(std::ssize(prompt) + options.max_new_tokens,
                           options.max_length > 0 ? options.max_length : config.context);
}

int64_t PositionsFor(std::span<const Tokens> prompts, const GenerationOptions& options,
                     const ModelConfig& config) {
  int64_t positions = 1;
  for (const Tokens& prompt : prompts)
    positions = std::max(positions, LongestWith(prompt, options, config));
  return positions;
}

// What a GPU's recorded steps hold for each row. They have their own temporaries, among which are
// `cache_copies` bytes.
int64_t RecordedBytes(const ModelConfig& config, const Runtime& runtime, int64_t cache_copies) {
  if (!runtime.tuned || !runtime.device.is_cuda()) return 0;
  // Each padded size keeps its input and its result. The sizes up to 512 rows add up to under ten
  // times the largest, which makes 20 hidden states for each row.
  constexpr int64_t kStates = 20;
  const Footprint footprint(config, runtime.dtype, ExpertCensus::Of(config), runtime);
  return cache_copies + footprint.mixer + footprint.feed_forward + kStates * footprint.stream;
}

class Generator {
 public:
  Generator(Decoder& decoder, std::span<const Tokens> prompts, const GenerationOptions& options,
            uint64_t seed, GenerationState& state)
      : decoder_(decoder),
        prompts_(prompts),
        options_(options),
        seed_(seed),
        state_(state),
        share_(std::ssize(state.waiting)) {}

  // It may be called again after a failure.
  void Run(const std::string& label, const Savepoint& savepoint,
           std::optional<GenerationPool>& pool) {
    if (share_ == 0) return;
    const int64_t most =
        std::min(GenerationRows(decoder_.memory(), decoder_.runtime(), options_), share_);
    if (const int64_t asked = std::min<int64_t>(options_.batch, share_); most < asked) {
      Note(absl::StrCat(label, ": the memory holds only ", most, " of ", asked,
                        " sequences at once"));
    }
    const CacheShape shape{decoder_.Shrunk(most),
                           PositionsFor(prompts_, options_, decoder_.config())};
    Stepper stepper(decoder_, shape);
    state_.Restart(shape.rows);
    if (const auto saved = std::exchange(started_, true) ? std::nullopt : savepoint.Load()) {
      state_.Restore(*saved, stepper.cache(), shape.rows);
      if (const size_t dropped = saved->json["active"].size(); dropped > state_.active.size()) {
        Warn(absl::StrCat(label, ": the finished answers are kept, but ", dropped,
                          " unfinished ones start again, since the batch has another size"));
      }
      Note(absl::StrCat(label, ": resuming with ", state_.active.size(), " sequences under way"));
    }
    const int64_t cache_bytes =
        shape.rows *
        KvCache::BytesPerRow(decoder_.config(), decoder_.runtime().dtype, shape.positions);
    // Where a step with new prompts is the slower kind, they wait and come several at a time.
    const int64_t least_free = stepper.records() ? shape.rows / 16 : 0;
    Progress progress(label, WorkLeft());
    while (!state_.waiting.empty() || !state_.active.empty()) {
      std::vector<Continuation> continuations;
      for (const auto& [prompt, row] : state_.active) {
        continuations.push_back({state_.completions[prompt].ids.back(), row, Length(prompt) - 1});
      }
      const Admitted admitted = std::ssize(state_.free_rows) >= least_free ? Admit() : Admitted();
      Extend(stepper.Step(continuations, admitted.prompts, admitted.rows));
      progress.Advance(std::ssize(continuations) + admitted.tokens + Retire());
      const bool last = state_.waiting.empty() && state_.active.empty();
      if (last ? savepoint.WorthKeeping() : savepoint.Due(cache_bytes))
        savepoint.Save(state_.SavedWith(stepper.cache()));
      if (pool) pool->MeetIfDue();
    }
  }

 private:
  int64_t WorkLeft() const {
    int64_t work = 0;
    for (const int64_t index : state_.waiting) {
      TORCH_CHECK(!prompts_[index].empty() && Limit(index) > 0);
      work += std::ssize(prompts_[index]) + Limit(index);
    }
    for (const auto& [prompt, row] : state_.active)
      work += Limit(prompt) - std::ssize(state_.completions[prompt].ids) + 1;
    return work;
  }

  // The most tokens that a prompt's completion may have.
  int64_t Limit(int64_t index) const {
    return LongestWith(prompts_[index], options_, decoder_.config()) - std::ssize(prompts_[index]);
  }

  int64_t Length(int64_t index) const {
    return std::ssize(prompts_[index]) + std::ssize(state_.completions[index].ids);
  }

  struct Admitted {
    std::vector<Tokens> prompts;
    std::vector<int64_t> rows;
    int64_t tokens = 0;
  };

  // Starts waiting prompts, a batch's worth of tokens at most.
  Admitted Admit() {
    Admitted admitted;
    for (; !state_.waiting.empty() && !state_.free_rows.empty(); state_.waiting.pop_front()) {
      const Tokens& prompt = prompts_[state_.waiting.front()];
      if (admitted.tokens > 0 &&
          admitted.tokens + std::ssize(prompt) > decoder_.memory().batch_tokens)
        break;
      admitted.tokens += std::ssize(admitted.prompts.emplace_back(prompt));
      state_.active.push_back(
          {state_.waiting.front(), admitted.rows.emplace_back(state_.free_rows.back())});
      state_.free_rows.pop_back();
    }
    return admitted;
  }

  // Adds a token to every active sequence, given the hidden state of each one's last.
  void Extend(const Tensor& hidden) {
    std::vector<double> draws;
    for (const auto& [prompt, row] : state_.active) {
      draws.push_back(UniformDraw(seed_, prompt, state_.completions[prompt].ids.size()));
    }
    const Tensor logits = Logits(hidden, decoder_.head(), decoder_.runtime());
    decoder_.RequireFiniteLogits(logits);
    const std::vector<int64_t> tokens = SampleTokens(logits, options_.sampling, draws);
    const Tokens& stops = decoder_.config().stop_tokens;
    for (size_t i = 0; i < state_.active.size(); ++i) {
      Completion& completion = state_.completions[state_.active[i].prompt];
      completion.ids.push_back(static_cast<Token>(tokens[i]));
      completion.stopped =
          (!options_.ignore_stop && std::count(stops.begin(), stops.end(), tokens[i]) > 0) ||
          (options_.has_ended &&
           options_.has_ended(prompts_[state_.active[i].prompt], completion.ids));
    }
  }

  // Frees the rows of finished sequences. Returns the work that was counted for those sequences and
  // will not be done.
  int64_t Retire() {
    int64_t saved = 0;
    std::erase_if(state_.active, [&](const GenerationState::Active& active) {
      const Completion& completion = state_.completions[active.prompt];
      const int64_t left = Limit(active.prompt) - std::ssize(completion.ids);
      if (left > 0 && !completion.stopped) return false;
      saved += left + 1;
      state_.free_rows.push_back(active.row);
      return true;
    });
    return saved;
  }

  Decoder& decoder_;
  const std::span<const Tokens> prompts_;
  const GenerationOptions& options_;
  const uint64_t seed_;
  GenerationState& state_;
  const int64_t share_;  // of the prompts, that this rank has
  bool started_ = false;
};

}  // namespace

Workload GenerationWorkload(const ModelConfig& config, const Runtime& runtime,
                            std::span<const Tokens> prompts, const GenerationOptions& options) {
  const int64_t cached =
      KvCache::BytesPerRow(config, runtime.dtype, PositionsFor(prompts, options, config));
  // A step holds a row's logits, several times over to sample, and copies of one layer's cache.
  const int64_t logits = int64_t{config.vocabulary} * (options.sampling.temperature == 0 ? 8 : 64);
  const int64_t copies = cached / config.layers * 2;
  return {.longest = LongestOf(prompts),
          .row_bytes = cached + logits + copies + RecordedBytes(config, runtime, copies)};
}

// A step of a model that streams costs the same for many more rows.
int64_t GenerationRows(const MemoryPlan& memory_plan, const Runtime& runtime,
                       const GenerationOptions& options) {
  const int64_t usual = int64_t{runtime.on_device() ? 256 : 64} * (memory_plan.resident ? 1 : 16);
  return std::min(options.batch > 0 ? options.batch : usual, memory_plan.rows);
}

std::vector<Completion> Generate(Decoder& decoder, std::span<const Tokens> prompts,
                                 const GenerationOptions& options, uint64_t seed,
                                 const std::string& label, const Savepoint& savepoint) {
  if (prompts.empty()) return {};
  GenerationState state(std::ssize(prompts));
  std::optional<GenerationPool> pool;
  if (RankCount() > 1) pool.emplace(state, savepoint, label);
  Generator generator(decoder, prompts, options, seed, state);
  bool warned = false;
  ShrinkingOnFailure(decoder, [&] {
    decoder.Prepare(GenerationWorkload(decoder.config(), decoder.runtime(), prompts, options));
    if (!decoder.memory().resident && !std::exchange(warned, true)) Warn(kSlowGeneration);
    generator.Run(label, pool ? Savepoint() : savepoint, pool);
  });
  return pool ? pool->Finish() : std::move(state.completions);
}

}  // namespace winnow
