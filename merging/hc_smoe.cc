#include "merging/linkage.h"
#include "merging/merge.h"

namespace winnow {
namespace {

// Clusters a layer's experts by their mean output over all tokens, and averages each cluster by
// frequency, without aligning neurons.
class HcSmoe : public Merge {
 public:
  explicit HcSmoe(const Options& options) {
    if (const int64_t cap = options.Count("max_tokens"); cap > 0) {
      outputs_ += Concat(":max_tokens=", cap);
    }
  }

  std::vector<std::string> statistics() const override { return {outputs_, "count"}; }

  Groups Group(const LayerView& layer, int keep) const override {
    return AverageLinkage(layer.Get(outputs_), keep);  // sums cluster as their means do
  }

 private:
  std::string outputs_ = "dense-output";
};

const bool kRegistered = StrategyRegistry().Add<HcSmoe>({
    .name = "hc-smoe",
    .summary = "clusters the experts by their mean output, and averages each cluster",
    .source = "Chen et al., github.com/wazenmai/HC-SMoE",
    .options =
        {{"max_tokens", "0",
          "run all experts on only this many tokens of each source, spread evenly; 0 for all"}},
});

}  // namespace
}  // namespace winnow
