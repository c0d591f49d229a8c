// Sums over the tokens routed to each expert j, with gate g and ungated output f.

#include "calibration/statistic.h"

namespace winnow {
namespace {

class Count : public Statistic {
  void Observe(const MoeBatch& batch, Accumulators& accumulators) const override {
    accumulators.Add("sum", batch.routed.count);
  }
};

class Norm : public Statistic {
  void Observe(const MoeBatch& batch, Accumulators& accumulators) const override {
    accumulators.Add("sum", batch.routed.norm);
  }
};

class GatedNorm : public Statistic {
  void Observe(const MoeBatch& batch, Accumulators& accumulators) const override {
    accumulators.Add("sum", batch.routed.gated_norm);
  }
};

const bool kCount = StatisticRegistry().Add<Count>({"count", "the tokens routed to an expert"});
const bool kNorm = StatisticRegistry().Add<Norm>({"norm", "the sum of ||f|| over them"});
const bool kGatedNorm =
    StatisticRegistry().Add<GatedNorm>({"gated-norm", "the sum of g ||f|| over them"});

}  // namespace
}  // namespace winnow
