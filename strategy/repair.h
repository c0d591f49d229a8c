// A repair turns a plan into a better one of the same shape, after any strategy. A new one is a
// class in a file of its own: in repair/, or in a plugin.
//
// winnow takes calibration tokens through the original and the compressed model, a layer at a time.
// At each MoE layer it asks the repair for weights that bring the compressed model's residual
// stream closer to the original's. It keeps them if they lower the error on held-out tokens.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "calibration/statistic.h"
#include "engine/expert_trainer.h"

namespace winnow {

struct ModelConfig;

// The work that a repair does in one layer, and the memory that it takes beside the examples.
// `--dry-run` and the memory checks use it.
struct RepairWork {
  int64_t expert_runs = 0;       // its products, counted in runs of one expert on one token
  int64_t moved_bytes = 0;       // read and written by work that memory bandwidth limits
  int64_t backward_calls = 0;    // calls of autograd, each of which takes a fixed time to issue
  int64_t held_bytes = 0;        // the memory that it holds at once, if there is room
  int64_t least_held_bytes = 0;  // the least memory that it can work with
};

// A model is tiny if its routed experts have fewer weights than this. More work then takes only
// seconds, so some defaults are more generous.
inline constexpr int64_t kTinyModelWeights = 100'000'000;

// Describes the model and the device that a repair works on. It needs only the config, so it is
// available before any weight is downloaded.
class RepairSite {
 public:
  // Only winnow makes one.
  RepairSite(const ModelConfig& config, const Runtime& runtime, bool narrowed)
      : config_(config), runtime_(runtime), narrowed_(narrowed) {}

  // Whether each layer is narrowed just before the repair gets it, on the same tokens.
  bool narrowed() const { return narrowed_; }
  // The sizes of the original's MoE layers, but with the width that the plan gives its experts.
  MoeShape shape() const;
  // The number of weights in all the original's routed experts, at that width.
  int64_t expert_weights() const;
  // Returns the bytes that an ExpertTrainer holds for `experts` experts and batches of `batch`
  // tokens.
  int64_t TrainerBytes(int64_t experts, int64_t batch) const;
  // Returns the work of training a layer of `experts` experts, `at_once` at a time, for `passes`
  // passes over `tokens` examples in batches of `batch`. The result's two memory fields are 0.
  RepairWork TrainerWork(int64_t experts, int64_t at_once, int64_t batch, int64_t tokens,
                         int64_t passes) const;

 private:
  const ModelConfig& config_;
  const Runtime& runtime_;
  bool narrowed_;
};

// The size of the repair of one layer.
struct RepairSize {
  int64_t experts;  // the experts that the plan leaves in the layer
  int64_t tokens;   // the examples of all ranks together
  int64_t room;     // the bytes on the device that the repair may use
};

// One MoE layer of the compressed model, while it is being repaired.
class RepairLayer {
 public:
  virtual ~RepairLayer() = default;

  // Returns the model and the device that the repair works on.
  virtual RepairSite site() const = 0;
  // Returns the layer's numbers of experts and examples, and the memory that the repair may use.
  virtual RepairSize size() const = 0;
  // A seed for this layer's random choices.
  virtual uint64_t seed() const = 0;
  // Returns this rank's share of the examples. Their inputs come from the compressed model, whose
  // earlier layers are repaired already. The repair may overwrite the targets, and nothing else.
  virtual const Examples& examples() const = 0;
  // Turns `sum`, a sum over this rank's examples(), into the sum over all ranks' examples, in
  // place. Every rank must make the call.
  virtual void AddOtherShares(const Tensor& sum) const = 0;

  // Returns a trainer that starts from the plan's experts [first, end), and takes `batch` tokens at
  // a time.
  virtual std::unique_ptr<ExpertTrainer> Trainer(int64_t first, int64_t end, int64_t batch) = 0;
  // Gives expert `index` new weights. They are rounded to the checkpoint's type and moved out of
  // memory.
  virtual void ReplaceExpert(int64_t index, const Expert& expert) = 0;
  // Gives the router a new weight [slots, hidden].
  virtual void ReplaceRouter(const Tensor& weight) = 0;

  // Reports that the memory lets the repair train only `experts_at_once` experts together, so that
  // it will leave the router as it is. winnow warns the user, and records this in the plan.
  virtual void LimitTo(int64_t experts_at_once) = 0;
  // Moves the progress bar to `share` of this layer's work, from 0 to 1.
  virtual void ShowProgress(double share) = 0;
};

// Computes new weights for the layers of a compressed model.
class Repair {
 public:
  // A repair's settings as named numbers. The plan records them in this order.
  using Settings = std::vector<std::pair<std::string, std::variant<int64_t, double>>>;

  virtual ~Repair() = default;

  // Returns the most calibration tokens that the repair should get. One in 16 of them is held out.
  virtual int64_t tokens() const { return 262'144; }
  // Returns how many more tokens it should get, beside `given` calibration tokens. The original
  // model writes them, as continuations of those.
  virtual int64_t SampledTokens(const RepairSite& /*site*/, int64_t /*given*/) const { return 0; }
  // Returns the word for this repair in progress bars and messages.
  virtual std::string activity() const { return "repairing"; }
  // Returns the settings that the repair uses on this model, for the plan's provenance.
  // The plan keeps these names for itself: seed, tokens, sampled_tokens, held_out_tokens,
  // held_out_errors, experts_at_once, unchanged_layers, short_of_memory, data and after.
  virtual Settings SettingsFor(const RepairSite& /*site*/) const { return {}; }
  // Returns what Fit() will do with a layer of this size.
  virtual RepairWork Work(const RepairSite& /*site*/, const RepairSize& /*size*/) const {
    return {};
  }
  // Replaces some of the layer's weights and returns true. Returning false discards the
  // replacements.
  virtual bool Fit(RepairLayer& layer) const = 0;
};

// Returns the registry of repairs. A repair called NAME gives every method the option NAME=true,
// which applies it, and an option NAME_KEY for each option KEY of its own. Its constructor reads
// them as NAME_KEY too.
Registry<Repair>& RepairRegistry();

}  // namespace winnow
