// A statistic is something to measure in the calibration pass. A new one is a class in a file of
// its own.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "calibration/registry.h"
#include "model/moe_batch.h"

namespace winnow {

// The sizes of an MoE layer.
struct MoeShape {
  int experts;
  int top_k;   // the experts that each token is routed to
  int hidden;  // the size of an expert's input and output, which a few models have below their own
  int width;   // an expert's neurons
  // The router divides the experts into this many equal ranges. Pruning must drop equally many
  // experts from each.
  int router_groups;
};

// How a field's values combine across batches, files and machines. There is no mean, because only
// sums and maxima combine without knowing the counts.
enum class Reduction { kSum, kMax };

// One of the tensors that a statistic keeps for each layer.
struct Field {
  std::string name;
  std::vector<int64_t> shape;  // for one layer
  Reduction reduction = Reduction::kSum;
};

// One statistic's float64 fields, for one layer and one data source. All start at 0.
class Accumulators {
 public:
  // Only winnow makes one. The values are in `totals`, under `prefix` and the field's name.
  Accumulators(std::vector<Field> fields, std::map<std::string, Tensor>& totals, std::string prefix,
               int64_t source_tokens)
      : fields_(std::move(fields)),
        totals_(totals),
        prefix_(std::move(prefix)),
        source_tokens_(source_tokens) {}

  // Adds `value` to a kSum field, or takes the elementwise maximum with a kMax field. `value` must
  // have the field's shape.
  void Add(const std::string& field, const Tensor& value);
  // Returns the number of tokens in the whole data source, including those not seen yet.
  int64_t source_tokens() const { return source_tokens_; }

 private:
  std::vector<Field> fields_;
  std::map<std::string, Tensor>& totals_;
  std::string prefix_;
  int64_t source_tokens_;
};

// Watches the MoE blocks during calibration, and accumulates what a strategy will read.
class Statistic {
 public:
  virtual ~Statistic() = default;

  // The fields that Observe() adds to. By default there is one, "sum", with a number per expert.
  virtual std::vector<Field> fields(const MoeShape& shape) const {
    return {{"sum", {shape.experts}}};
  }
  // Returns the work that the statistic adds to one layer for a source of `tokens` tokens, counted
  // in runs of one expert on one token. Only time estimates use it.
  virtual double ExpertRuns(const MoeShape& /*shape*/, int64_t /*tokens*/) const { return 0; }
  // Adds what it measures on `batch` to `accumulators`. It is called for each batch of tokens in
  // each MoE layer.
  virtual void Observe(const MoeBatch& batch, Accumulators& accumulators) const = 0;
};

// Returns the registry of statistics, under the names that Strategy::statistics() uses.
Registry<Statistic>& StatisticRegistry();

}  // namespace winnow
