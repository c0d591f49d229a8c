#include "checkpoint/plan/mtp_plan.h"

#include "checkpoint/mtp.h"
#include "checkpoint/plan/narrow_forms.h"

namespace winnow {
namespace {

Tensor Neurons(const std::vector<int>& listed, int width, int all) {
  const std::set<int> distinct(listed.begin(), listed.end());
  if (std::ssize(listed) != width || std::ssize(distinct) != width || *distinct.begin() < 0 ||
      *distinct.rbegin() >= all)
    throw InputError("each expert needs a list of ", width, " distinct neurons of its ", all);
  return Indices(listed);
}

Plan PlanOfBlock(const MtpPlan& given, const Checkpoint& mtp, int width) {
  const ModelConfig& config = mtp.config();
  const int layer = config.moe_layers.at(0);
  const bool narrows = width < config.expert_width;
  if (narrows && given.neurons.size() != given.experts.size())
    throw InputError("it has ", given.experts.size(), " experts, but neurons for ",
                     given.neurons.size());
  std::vector<PlannedExpert> experts;
  for (const int source : given.experts) {
    if (source < 0 || source >= config.experts) throw InputError("there is no expert ", source);
    if (narrows) {
      experts.emplace_back(
          Blend{{source},
                {1},
                Neurons(given.neurons[experts.size()], width, config.expert_width).unsqueeze(0)});
    } else {
      experts.emplace_back(Copy{source});
    }
  }
  Plan plan;
  LayerPlan& own = plan.layers[layer] = LayerPlan::FromExperts(std::move(experts));
  if (!narrows) return plan;
  own.width = width;
  if (config.FateOfShared() == SharedFate::kNarrowed)
    own.shared = Permuted(SharedExpertAt(mtp, layer),
                          Neurons(given.shared_neurons, width, config.shared_width));
  return plan;
}

}  // namespace

std::optional<int> SlotsInEachLayer(const Variant& variant) {
  std::set<int> counts;
  for (const auto& [layer, plan] : variant.plan().layers)
    counts.insert(static_cast<int>(plan.slots.size()));
  return counts.size() == 1 ? std::optional(*counts.begin()) : std::nullopt;
}

MtpExport::MtpExport(const Variant& variant) {
  const Checkpoint& model = variant.checkpoint();
  const ModelConfig& config = model.config();
  const MtpPlan& plan = variant.plan().mtp;
  if (model.inventory().mtp.empty()) return;
  const std::optional<int> slots = SlotsInEachLayer(variant);
  if (plan.drop) {
    why_dropped = "as asked";
  } else if (!HasMtpExperts(model) ||
             (slots == config.experts && variant.width() == config.expert_width)) {
    kept = true;
  } else if (!slots) {
    why_dropped = "since the layers have unequal numbers of experts";
  } else if (const std::string why = WhyMtpCannotOpen(model); !why.empty()) {
    why_dropped = "since " + why;
  } else if (std::ssize(plan.experts) != *slots) {
    why_dropped = Concat("since the plan has not chosen ", *slots,
                         " of the block's experts, for which winnow must run it on --data");
  } else {
    const std::shared_ptr<const Checkpoint> mtp = OpenMtp(model);
    AtPlace("the plan's 'mtp'",
            [&] { cut.emplace(mtp, PlanOfBlock(plan, *mtp, variant.width())); });
    kept = true;
  }
}

int64_t MtpExport::Bytes(const Checkpoint& model) const {
  if (!kept) return 0;
  int64_t bytes =
      cut ? cut->Size(Layout::kStock).bytes - cut->Unchanged().Size(Layout::kStock).bytes : 0;
  for (const std::string& name : model.inventory().mtp)
    bytes += static_cast<int64_t>(model.shards().Get(name).nbytes());
  return bytes;
}

}  // namespace winnow
