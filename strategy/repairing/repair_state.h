#pragma once

#include "checkpoint/plan/draft.h"
#include "strategy/repairing/repair_walk.h"

namespace winnow {

// What a repair has done so far.
struct RepairRecord {
  int layers = 0;  // the number of decoder layers that are done
  // For each finished MoE layer, [before, after] on held-out tokens, or null if it was only
  // narrowed.
  Json errors = Json::array();
  std::vector<int> unchanged;  // the layers that it did not improve
  std::vector<int> routers;    // the fitted layers that have a computed router
  // Each of the next three is the smallest value that any layer had.
  int64_t tokens = INT64_MAX;
  int64_t held_out_tokens = INT64_MAX;
  int64_t experts_at_once = INT64_MAX;
  bool short_of_memory = false;  // whether lack of memory cut some layer's tokens or experts
};

// The state of a repair between two layers, which it saves so that the repair can resume. Fitted
// layers go straight into a draft of the output, inside the savepoint. A restart can use them with
// any memory limit and any number of ranks. The two residual streams are saved only so that a
// restart need not run the tokens through the fitted layers again.
class RepairState {
 public:
  // Says which of the tokens this rank has. Each rank holds the streams of its own tokens only.
  struct Share {
    std::string sample;  // a hash of the tokens of all ranks
    int64_t all_tokens;
    int64_t first_token;
  };

  // Starts both residual streams as `embedded`, unless the savepoint holds later
  // ones. Throws an InputError if the disk has no room for the rest of the draft.
  RepairState(Variant planned, const Tensor& embedded, Share share, const PlanInputs& inputs,
              Savepoint savepoint, const Treatment& treatment);

  // Moves one of the current layer's experts to the disk, and returns a view of it there. With
  // neither a draft nor a scratch path, it returns `stored` itself.
  StoredExpert Keep(int expert, const StoredExpert& stored) const;
  // Sends rank 0's weights of the current layer to the other ranks. Call it for a layer that an
  // earlier run finished.
  void ShareSavedLayer();
  // Saves the current layer, and moves on to the next.
  void Advance();
  // Returns the repaired plan, which holds the draft if any layer was fitted.
  Plan Result() const;

  int layer = 0;    // the current decoder layer; both streams stand at its input
  Variant variant;  // the compressed model, with the finished layers fitted
  Tensor aim;       // the original model's residual stream
  Tensor stream;    // the compressed model's residual stream
  RepairRecord record;

 private:
  const ModelConfig& config() const { return variant.checkpoint().config(); }
  bool IsFitted(int index) const;
  bool HasRouter(int index) const;
  std::shared_ptr<Draft> DraftFor(Destination destination) const;
  void Adopt(int index, const std::function<StoredExpert(int)>& expert_at, const Tensor& router);
  void AdoptFromDraft();
  void Restore();
  void MoveTo(Destination destination);
  void OpenDraft(Destination destination);
  void RestoreStreams();
  void SaveRecord() const;
  int64_t StreamBytes() const;  // the size of both streams, over all ranks
  bool ReleaseStreamsIfInTheWay() const;

  std::string name_;  // of the repair
  std::string activity_;
  bool narrows_;  // every layer is then in the draft, even one that the repair left unchanged
  Share share_;
  Path scratch_;
  Savepoint savepoint_;
  std::string groups_;            // a hash of the plan's groups and slots
  std::shared_ptr<Draft> draft_;  // null if the savepoint keeps nothing
};

}  // namespace winnow
