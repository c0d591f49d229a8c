// Estimates the time and memory that work on one model will take, without its weights.
#pragma once

#include "checkpoint/family/expected_weights.h"
#include "experiments/data_source.h"
#include "ops/speeds.h"
#include "strategy/repairing/repair_walk.h"

namespace winnow {

// The estimated time, memory and disk space of some steps of work.
struct Cost {
  double seconds = 0;            // rough
  int64_t memory = 0;            // about the most that is used at once, as --memory counts it
  bool streams = false;          // some work takes one layer at a time
  bool in_blocks = false;        // some work takes only a block of a layer's experts at a time
  bool slow_generation = false;  // some generation must load every layer for each new token
  int64_t saved_bytes = 0;       // of the statistics and samples that it may save for resuming

  // The fewest bytes in which the most demanding step can run, not counting the program itself.
  int64_t least_memory = 0;
  // The error message of the most demanding step, if the runtime has too little memory for it. The
  // amount that the message advises is therefore enough for every step.
  std::string refusal;
  // Throws `refusal` as an InputError, unless it is empty.
  void RequireMemory() const;

  // Returns how much of the model is loaded at once, in words such as "a layer at a time".
  std::string Placement() const;
};

// Estimates work on one model. Each method that names a step of work adds that step to a Cost.
class ModelCost {
 public:
  // Throws an InputError if the model cannot be run at all. `cost` must outlive this.
  ModelCost(NamedModel& model, const Runtime& runtime, const Speeds& speeds, Cost& cost);

  // Returns an estimator for a variant whose layers have this shape. It adds to the same Cost.
  ModelCost Keeping(LayerShape shape, bool merged) const;

  // Returns three sizes for a pass over sequences of `longest` tokens: the least memory it runs in,
  // the least in which all layers stay loaded, and the memory that is available.
  Json DescribeMemory(int64_t longest) const;

  // Adds a pass over `tokens` tokens, each of which goes through `heads` output heads.
  void Pass(int64_t tokens, int64_t longest, int heads, int64_t kept_bytes = 0) const;
  // Adds completing the prompts, as if no completion stopped early.
  void Generate(std::span<const Tokens> prompts, const GenerationOptions& options) const;
  // Adds generating the source, if it is one that the model samples.
  void Sample(const DataSource& source) const;
  // Adds sampling the sources that need it, and collecting the named statistics on all of them.
  void Calibrate(const std::vector<DataSource>& sources,
                 const std::set<std::string>& statistics) const;
  // Adds making a plan within the budget, with the method's narrowing and repair if it has them.
  void Plan(const Method& method, const Budget& budget,
            const std::vector<DataSource>& sources) const;
  // Adds repairing a variant whose layers have this shape.
  void Repair(const Treatment& treatment, LayerShape shape,
              const std::vector<DataSource>& sources) const;
  // Adds work that holds `bytes` of the host's memory at once. `what` names it in a refusal.
  void Hold(int64_t bytes, const std::string& what) const;
  // Adds the time to read or write `bytes` on a disk.
  void Transfer(int64_t bytes) const;

 private:
  // Adds the cost of ModelRunner::Gradients() on as much of the sources as fits.
  void Gradients(int64_t kept_bytes, const std::vector<DataSource>& sources) const;
  // Adds comparing the budget's shapes, and narrowing to the one that has the most experts.
  void Narrow(const Treatment& treatment, const Budget& budget,
              const std::vector<DataSource>& sources) const;
  // Adds work that holds `least` bytes at the least, and `full` if there is room. `what`
  // names it in a refusal.
  void HoldInWalk(const std::string& what, int64_t least, int64_t full) const;
  // `check` throws the refusal if the runtime has fewer than these bytes.
  void Need(int64_t bytes, const std::function<void()>& check) const;
  MemoryPlan Reserve(const Workload& workload) const;
  // Adds the memory for a layer walk with any variant, with `kept_bytes` set aside.
  void ReserveWalk(int64_t longest, int64_t kept_bytes) const;
  double ExpertSeconds(double runs) const;  // in every layer
  double Flops(int64_t tokens, int64_t attended, int heads) const;
  // Returns the time to load this share of the layers' weights.
  double LoadSeconds(double share) const;

  const NamedModel& model_;
  const ModelConfig& config_;
  Runtime runtime_;
  int64_t program_;  // its own memory, where that counts
  Speeds speeds_;
  WeightCounts counts_;
  int64_t stored_bytes_;
  Footprint footprint_;
  Cost& cost_;
};

// Returns the time to read or write `bytes` on a disk.
double TransferSeconds(int64_t bytes);

// Returns the cost of the steps that `work` adds, or throws an InputError if they do not fit in the
// memory. A command calls this before it downloads any weights.
Cost RequireFit(NamedModel& model, const std::function<void(const ModelCost&)>& work,
                const Speeds& speeds = {});
// Throws an InputError unless both models can do `work` at once, each in half of the memory of the
// first one's runtime.
void RequireFitSideBySide(NamedModel& first, NamedModel& second,
                          const std::function<void(const ModelCost&)>& work);

}  // namespace winnow
