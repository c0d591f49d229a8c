#include "strategy/repairing/repair_state.h"

#include <absl/strings/str_cat.h>

#include "checkpoint/plan/plan_file.h"
#include "distributed/collectives.h"
#include "io/progress.h"

namespace winnow {
namespace {

constexpr const char* kStreams = "streams";

std::string NameOf(Destination destination) {
  return absl::StrCat("draft-", static_cast<int>(destination));
}

Json ToJson(const RepairRecord& record) {
  return Json::array({record.layers, record.errors, record.unchanged, record.routers, record.tokens,
                      record.held_out_tokens, record.experts_at_once, record.short_of_memory});
}

RepairRecord RecordFrom(const Json& json) {
  return {json[0],
          json[1],
          json[2].get<std::vector<int>>(),
          json[3].get<std::vector<int>>(),
          json[4],
          json[5],
          json[6],
          json[7]};
}

// On rank 0, the rows of all ranks in order.
Tensor Gathered(const Tensor& own) {
  if (RankCount() == 1) return own;
  std::vector<Tensor> parts;
  std::vector<std::string> all = GatherOnLead(std::string(BytesOf(own.cpu())));
  for (std::string& bytes : all) {
    const auto count = static_cast<int64_t>(bytes.size() / own.itemsize());
    parts.push_back(at::from_blob(bytes.data(), count, own.scalar_type()));
  }
  return IsLead() ? at::cat(parts).view({-1, own.size(1)}) : Tensor();
}

// Rank 0's tensor, of which every rank has the shape and the type. It travels as bytes, since the
// collectives do not know FP8.
Tensor FromLeadsTensor(const Tensor& own) {
  Tensor copy = own.contiguous().clone();
  CopyFromLead(copy.view(-1).view(at::kByte));
  return copy;
}

}  // namespace

RepairState::RepairState(Variant planned, const Tensor& embedded, Share share,
                         const PlanInputs& inputs, Savepoint savepoint, const Treatment& treatment)
    : variant(std::move(planned)),
      aim(embedded),
      stream(embedded.clone()),
      name_(treatment.name()),
      activity_(treatment.activity()),
      narrows_(treatment.narrowing.has_value()),
      share_(std::move(share)),
      scratch_(inputs.scratch),
      savepoint_(std::move(savepoint)),
      groups_(HashOfGroups(variant.plan())) {
  record = RecordFrom(FromLead([&] {
    if (savepoint_.IsActive()) OpenDraft(inputs.destination);
    return ToJson(record);
  }));
  if (record.layers == 0) return;
  if (record.layers > config().moe_layers.back()) {
    layer = record.layers;
    ReleaseStreamsIfInTheWay();
    Note(activity_ + ": resuming with every layer fitted");
    return;
  }
  RestoreStreams();
  Note(absl::StrCat(
      activity_, ": resuming at layer ", record.layers,
      layer < record.layers ? ", once the tokens have been through the saved layers" : ""));
  ReleaseStreamsIfInTheWay();
}

bool RepairState::IsFitted(int index) const {
  return config().IsMoe(index) && (narrows_ || std::ranges::count(record.unchanged, index) == 0);
}

bool RepairState::HasRouter(int index) const {
  return std::ranges::count(record.routers, index) > 0;
}

std::shared_ptr<Draft> RepairState::DraftFor(Destination destination) const {
  return std::make_shared<Draft>(variant, destination,
                                 savepoint_.Part(NameOf(destination)).Attachment(),
                                 LongestExportMetadata());
}

StoredExpert RepairState::Keep(int expert, const StoredExpert& stored) const {
  if (!draft_) return scratch_.empty() ? stored : Spill(stored, scratch_);
  draft_->PutExpert(layer, expert, stored);
  return draft_->ExpertAt(layer, expert);
}

void RepairState::Adopt(int index, const std::function<StoredExpert(int)>& expert_at,
                        const Tensor& router) {
  LayerPlan plan = variant.plan().layers.at(index);
  plan.router = router;
  StoredBySource stored;
  for (int expert = 0; expert < std::ssize(plan.experts); ++expert) {
    const std::vector<int> sources = SourcesOf(plan.experts[expert]);
    plan.experts[expert] = Fitted{sources};
    stored[sources[0]] = expert_at(expert);
  }
  variant.Revise(index, std::move(plan), std::move(stored));
}

void RepairState::AdoptFromDraft() {
  draft_->Map();
  for (int index = 0; index < record.layers; ++index) {
    if (!IsFitted(index)) continue;
    Adopt(
        index, [&](int expert) { return draft_->ExpertAt(index, expert); },
        HasRouter(index) ? draft_->RouterAt(variant.checkpoint(), index).clone() : Tensor());
  }
}

// Takes the record and the draft from the savepoint, if they are of use.
void RepairState::Restore() {
  const std::optional<SavedState> saved = savepoint_.Load();
  if (!saved) return;
  if (saved->json["groups"] != groups_)
    return Warn(activity_ + " every layer again: the saved ones are for another choice of experts");
  std::shared_ptr<Draft> draft = DraftFor(saved->json["destination"].get<Destination>());
  if (!draft->Exists())
    return Warn(activity_ + " every layer again: a file of the saved ones is missing or cut short");
  draft_ = std::move(draft);
  record = RecordFrom(saved->json["record"]);
  AdoptFromDraft();
}

// Copies the fitted layers into a draft of another kind.
void RepairState::MoveTo(Destination destination) {
  const std::shared_ptr<Draft> draft = DraftFor(destination);
  const Blueprint& blueprint = draft->blueprint();
  draft->Create();
  RequireFreeDisk(scratch_, blueprint.BytesFrom(0) - blueprint.BytesFrom(record.layers),
                  "moving the saved layers into another kind of output");
  for (const auto& [index, plan] : variant.plan().layers) {
    if (index >= record.layers || !IsFitted(index)) continue;
    for (int expert = 0; expert < std::ssize(plan.experts); ++expert)
      draft->PutExpert(index, expert, variant.Stored(index, expert));
    if (HasRouter(index)) draft->PutRouter(variant, index);
  }
  draft_ = draft;
  SaveRecord();
  AdoptFromDraft();
}

void RepairState::OpenDraft(Destination destination) {
  Restore();
  if (!draft_) {
    // First, so that no record ever speaks for files that are empty.
    savepoint_.Forget();
    savepoint_.Part(kStreams).Forget();
    draft_ = DraftFor(destination);
    draft_->Create();
    draft_->Map();
  }
  if (draft_->destination() != destination) MoveTo(destination);
  for (const Destination other : {Destination::kPlan, Destination::kStock, Destination::kCompact}) {
    if (other != destination) savepoint_.Part(NameOf(other)).Forget();
  }
  // The streams give up their room as the draft needs it.
  const std::optional<SavedState> streams = savepoint_.Part(kStreams).Load();
  const auto lent = streams ? 2 * static_cast<int64_t>(streams->tensors.at("aim").nbytes()) : 0;
  RequireFreeDisk(scratch_, draft_->BytesLeft() - lent, "the rest of the " + name_);
}

void RepairState::RestoreStreams() {
  std::optional<SavedState> saved = savepoint_.Part(kStreams).Load();
  if (saved && saved->json["sample"] != share_.sample) {
    Note(activity_ + ": the saved streams are of other tokens, so they are computed again");
    savepoint_.Part(kStreams).Forget();
    saved.reset();
  }
  const Json found = FromLead([&] {
    if (!saved) return Json();
    return Json::array({saved->json["layer"], saved->tensors.at("aim").sizes().vec()});
  });
  if (found.is_null()) return;
  layer = found[0];
  for (const auto& [name, own] : {std::pair("aim", aim), std::pair("stream", stream)}) {
    const Tensor all = saved ? saved->tensors.at(name)
                             : at::empty(found[1].get<std::vector<int64_t>>(), own.scalar_type());
    CopyFromLead(all);
    own.copy_(all.narrow(0, share_.first_token, own.size(0)));
    Evict(all);
  }
}

void RepairState::ShareSavedLayer() {
  if (RankCount() == 1 || !IsFitted(layer)) return;
  const Checkpoint& checkpoint = variant.checkpoint();
  const Tensor router =
      HasRouter(layer) ? FromLeadsTensor(variant.RouterTensor(layer, checkpoint.layout().router))
                       : Tensor();
  const auto shared = [&](int expert) {
    StoredExpert stored = IsLead() ? variant.Stored(layer, expert) : variant.Form(layer, expert);
    for (auto& [name, tensor] : stored) {
      const Tensor copy = FromLeadsTensor(tensor);
      if (!IsLead()) tensor = copy;
    }
    return stored;
  };
  Adopt(layer, shared, router);
}

void RepairState::SaveRecord() const {
  draft_->Sync();
  savepoint_.Record(
      {{"groups", groups_}, {"destination", draft_->destination()}, {"record", ToJson(record)}});
}

int64_t RepairState::StreamBytes() const {
  return 2 * share_.all_tokens * aim.size(1) * aim.element_size();
}

// Saved streams may take only the room that the output has yet to fill, so that they add nothing to
// the peak on the disk. Returns whether they would be in the way of the next layer.
bool RepairState::ReleaseStreamsIfInTheWay() const {
  const bool in_the_way = !draft_ || layer > config().moe_layers.back() ||
                          StreamBytes() > draft_->blueprint().BytesFrom(record.layers + 1);
  if (in_the_way) savepoint_.Part(kStreams).Forget();
  return in_the_way;
}

void RepairState::Advance() {
  const int finished = layer++;
  if (layer > record.layers) {
    record.layers = layer;
    if (IsFitted(finished) && variant.plan().layers.at(finished).router.defined()) {
      record.routers.push_back(finished);
      if (draft_) draft_->PutRouter(variant, finished);
    }
    if (draft_ && !record.errors.empty()) SaveRecord();
  }
  const Json due = FromLead([&] {
    // For a moment the new streams stand beside the old ones. An indexer's choices are not saved.
    return !ReleaseStreamsIfInTheWay() && config().ReusedChoices(layer) == 0 &&
           !record.errors.empty() && savepoint_.Due(StreamBytes()) &&
           2 * StreamBytes() <= draft_->blueprint().BytesFrom(record.layers);
  });
  if (!due.get<bool>()) return;
  const NamedTensors streams = {{"aim", Gathered(aim)}, {"stream", Gathered(stream)}};
  if (IsLead())
    savepoint_.Part(kStreams).Save({{{"layer", layer}, {"sample", share_.sample}}, streams});
}

// With no fitted layer, the draft has nothing of use.
Plan RepairState::Result() const {
  Plan plan = variant.plan();
  if (narrows_ || record.unchanged.size() < config().moe_layers.size()) {
    plan.draft = draft_;
  } else if (draft_) {
    savepoint_.Forget();
    savepoint_.Part(NameOf(draft_->destination())).Forget();
  }
  return plan;
}

}  // namespace winnow
