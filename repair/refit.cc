// Refit: trains each layer's router and experts by Adam, so that its output meets the target. Since
// the target comes from the original's stream, that also makes up for the layers before.

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "io/random.h"
#include "strategy/repair.h"
#include "strategy/sample.h"

namespace winnow {
namespace {

constexpr int64_t kLeastBatch = 64;

// How a layer's fit shares out its room. Powers of two keep it from changing with what is free.
struct FitSize {
  FitSize(const RepairSite& site, int64_t experts, int64_t room)
      : batch(std::max<int64_t>(512, 128 * experts / site.shape().top_k)), at_once(experts) {
    while (batch > kLeastBatch && site.TrainerBytes(1, batch) > room / 2) batch /= 2;
    while (at_once > 1 && site.TrainerBytes(at_once, batch) > room)
      at_once = static_cast<int64_t>(std::bit_floor<uint64_t>(at_once - 1));
  }

  int64_t batch;    // tokens in a step
  int64_t at_once;  // experts that are trained together
};

class Refit : public Repair {
 public:
  explicit Refit(const Options& options)
      : rate_(options.Number("refit_rate")), tokens_(options.Count("refit_tokens")) {
    if (options.Text("refit_epochs") != "auto") {
      epochs_ = options.Count("refit_epochs");
      if (epochs_ < 1 || epochs_ > 1'000)
        throw InputError("option 'refit_epochs' must be from 1 to 1000, or auto");
    }
    if (options.Text("refit_sampled") != "auto") {
      sampled_ = options.Number("refit_sampled");
      if (*sampled_ > 100)
        throw InputError("option 'refit_sampled' must be from 0 to 100, or auto");
    }
    if (rate_ == 0 || rate_ > 10)
      throw InputError("option 'refit_rate' must be above 0 and at most 10");
    if (tokens_ < kLeastSample)
      throw InputError("option 'refit_tokens' must be at least ", kLeastSample);
  }

  int64_t tokens() const override { return tokens_; }
  int64_t SampledTokens(const RepairSite& site, int64_t given) const override {
    const double times = sampled_.value_or(site.narrowed() && IsTiny(site) ? 3 : 0);
    return std::llround(times * static_cast<double>(given));
  }
  std::string activity() const override { return "refitting"; }
  Settings SettingsFor(const RepairSite& site) const override {
    return {{"epochs", Epochs(site)}, {"rate", Rate(site)}};
  }

  RepairWork Work(const RepairSite& site, const RepairSize& size) const override {
    const FitSize fit(site, size.experts, size.room);
    RepairWork work =
        site.TrainerWork(size.experts, fit.at_once, fit.batch, size.tokens, Epochs(site));
    work.held_bytes = site.TrainerBytes(size.experts, FitSize(site, size.experts, INT64_MAX).batch);
    work.least_held_bytes = site.TrainerBytes(1, kLeastBatch);
    return work;
  }

  // Where the experts do not fit in the memory together, each part of them in turn is fitted to
  // what the others leave of the target.
  bool Fit(RepairLayer& layer) const override {
    const Examples& examples = layer.examples();
    const int64_t experts = layer.size().experts;
    const int64_t epochs = Epochs(layer.site());
    const double rate = Rate(layer.site());
    const FitSize fit(layer.site(), experts, layer.size().room);
    if (fit.at_once < experts) layer.LimitTo(fit.at_once);
    const auto end_of = [&](int64_t first) { return std::min(experts, first + fit.at_once); };
    for (int64_t first = fit.at_once; first < experts; first = end_of(first))
      layer.Trainer(first, end_of(first), fit.batch)->AddOutput(examples.x, -1, examples.target);

    for (int64_t first = 0; first < experts; first = end_of(first)) {
      const int64_t end = end_of(first);
      const std::unique_ptr<ExpertTrainer> trainer = layer.Trainer(first, end, fit.batch);
      if (first > 0) trainer->AddOutput(examples.x, 1, examples.target);
      for (int64_t epoch = 0; epoch < epochs; ++epoch) {
        trainer->Train(examples, RandomOrder(layer.size().tokens, MixSeed(layer.seed(), epoch)),
                       rate * (1 - Share(epoch, epochs)), rate * (1 - Share(epoch + 1, epochs)));
        layer.ShowProgress(Share(first * epochs + (end - first) * (epoch + 1), experts * epochs));
      }
      if (!trainer->IsFinite()) return false;
      if (end < experts) trainer->AddOutput(examples.x, -1, examples.target);
      int64_t index = first;
      trainer->ForEachExpert([&](const Expert& expert) { layer.ReplaceExpert(index++, expert); });
      if (fit.at_once == experts) layer.ReplaceRouter(trainer->RouterWeight());
    }
    return true;
  }

 private:
  static double Share(int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  }

  static bool IsTiny(const RepairSite& site) { return site.expert_weights() < kTinyModelWeights; }

  // Narrowing has already fitted the layer to these tokens. Unless they are many for each weight,
  // as in a tiny model, the full rate would add more noise than it takes away.
  double Rate(const RepairSite& site) const {
    return site.narrowed() && !IsTiny(site) ? rate_ / 3 : rate_;
  }

  // Each further pass gains a little, and takes nearly twice as long as a calibration.
  int64_t Epochs(const RepairSite& site) const {
    return epochs_ > 0 ? epochs_ : IsTiny(site) ? 4 : 2;
  }

  int64_t epochs_ = 0;             // 0 leaves it to the model's size
  std::optional<double> sampled_;  // times the calibration tokens; none leaves it to the model
  double rate_;
  int64_t tokens_;
};

const bool kRefit = RepairRegistry().Add<Refit>(
    {"refit",
     "afterwards, fit each layer's router and experts to the original",
     "",
     {{"epochs", "auto", "each layer's passes over the tokens: 2, or 4 for a tiny model"},
      {"rate", "0.03",
       "Adam's first rate, in standard deviations of each tensor; after slim a third of it, unless "
       "the model is tiny"},
      {"tokens", "262144", "the most calibration tokens to use"},
      {"sampled", "auto",
       "also sample N times as many tokens from the model: 0, or 3 after slim on a tiny model"}}});

}  // namespace
}  // namespace winnow
