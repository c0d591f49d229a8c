#pragma once

#include "engine/layer_walk.h"
#include "io/progress.h"
#include "strategy/repair.h"
#include "strategy/repairing/repair_state.h"

namespace winnow {

// The RepairLayer for the current layer of a RepairState. It collects the repair's new weights, and
// the state's variant changes only in Commit().
class LayerInRepair final : public RepairLayer {
 public:
  static constexpr int64_t kProgressUnits = 1'000;  // the progress bar's steps for one layer

  // What the layers of one repair have in common.
  struct Shared {
    RepairState& state;
    RepairSite site;
    const LayerWalk& walk;
    const Runtime& runtime;
    Progress& progress;
    std::string name;  // of the repair
    uint64_t seed;
    int64_t tokens;       // the examples of all ranks
    int64_t room;         // the bytes on the device that the repair may use
    bool warned = false;  // whether LimitTo() has warned the user already
  };

  LayerInRepair(Shared& shared, Examples examples);

  RepairSite site() const override { return shared_.site; }
  RepairSize size() const override {
    return {std::ssize(plan_.experts), shared_.tokens, shared_.room};
  }
  uint64_t seed() const override;
  const Examples& examples() const override { return examples_; }
  void AddOtherShares(const Tensor& sum) const override;
  std::unique_ptr<ExpertTrainer> Trainer(int64_t first, int64_t end, int64_t batch) override;
  void ReplaceExpert(int64_t index, const Expert& expert) override;
  void ReplaceRouter(const Tensor& weight) override;
  void LimitTo(int64_t experts_at_once) override;
  void ShowProgress(double share) override;

  // Puts the collected weights into the current layer of the state's variant.
  void Commit();

 private:
  const Variant& variant() const { return shared_.state.variant; }
  void Keep(int index, const StoredExpert& expert);

  Shared& shared_;
  const int layer_;
  const Examples examples_;
  LayerPlan plan_;
  StoredBySource stored_;
  int64_t shown_ = 0;  // of kProgressUnits
};

}  // namespace winnow
