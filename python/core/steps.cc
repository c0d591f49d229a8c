// The library's ways to prune and to merge, with steps that are written in Python; and the built-in
// steps, for Python to call.

#include "merging/alignment.h"
#include "merging/linkage.h"
#include "python/core/bindings.h"
#include "strategy/saliency.h"

namespace winnow::python {
namespace {

std::vector<int> AllocateBy(const Held& strategy, std::span<const LayerView> layers,
                            const Budget& budget) {
  const Loan loan;
  return CallMethod<std::vector<int>>(strategy, "allocate", LendAll(layers, loan), budget);
}

class PruneSteps : public Prune {
 public:
  explicit PruneSteps(Held strategy) : strategy_(std::move(strategy)) {}

 private:
  std::vector<std::string> statistics() const override { return {}; }
  std::vector<int> Allocate(std::span<const LayerView> layers,
                            const Budget& budget) const override {
    return AllocateBy(strategy_, layers, budget);
  }
  Tensor Saliency(const LayerView& layer, const Budget& budget) const override {
    auto saliency = CallMethod<Tensor>(strategy_, "saliency", Loan().Of(layer), budget);
    if (!saliency.defined()) throw InputError("saliency() returns nothing");
    return saliency;
  }

  Held strategy_;
};

class MergeSteps : public Merge {
 public:
  explicit MergeSteps(Held strategy) : strategy_(std::move(strategy)) {}

 private:
  std::vector<std::string> statistics() const override { return {}; }
  bool keeps_router() const override { return ReadAttribute<bool>(strategy_, "keeps_router"); }
  int64_t WorkingBytes(const MoeShape& shape) const override {
    return CallMethod<int64_t>(strategy_, "working_bytes", shape);
  }
  std::vector<int> Allocate(std::span<const LayerView> layers,
                            const Budget& budget) const override {
    return AllocateBy(strategy_, layers, budget);
  }
  Groups Group(const LayerView& layer, int keep) const override {
    return CallMethod<Groups>(strategy_, "group", Loan().Of(layer), keep);
  }
  Tensor Align(const LayerView& layer, const Expert& leader, const Expert& member) const override {
    const auto order = CallMethod<Tensor>(strategy_, "align", Loan().Of(layer), leader, member);
    return order.defined() ? order.to(at::kCPU, at::kLong) : order;
  }
  Combined Combine(const LayerView& layer, const Members& members) const override {
    return CallMethod<Combined>(strategy_, "combine", Loan().Of(layer), members);
  }

  Held strategy_;
};

template <typename Steps>
Proposal MakeBy(py::object strategy, const std::vector<LentLayer>& layers, const Budget& budget) {
  const Steps steps(Hold(std::move(strategy)));
  const py::gil_scoped_release without_gil;
  return steps.Make(ViewsOf(layers), budget);
}

// Names the protected steps of a Merge, so that they can be called on a built-in one.
struct OpenMerge : Merge {
  using Merge::Allocate;
  using Merge::Group;
};

std::shared_ptr<const Merge> BuiltInMerge(const std::string& spec) {
  auto merge = std::dynamic_pointer_cast<const Merge>(StrategyRegistry().Make(spec).object);
  if (!merge) throw InputError(spec, " is no built-in merge");
  return merge;
}

Groups ClusterPoints(const Tensor& points, int clusters, const std::string& linkage,
                     const std::vector<int>& alone) {
  const std::map<std::string, Linkage> linkages = {{"average", Linkage::kAverage},
                                                   {"single", Linkage::kSingle},
                                                   {"complete", Linkage::kComplete}};
  if (!linkages.contains(linkage))
    throw InputError(UnknownName("linkage", linkage, {"average", "single", "complete"}));
  if (points.dim() != 2 || !points.isfinite().all().item<bool>())
    throw InputError("the points must be finite and [count, dimensions], not ", points.sizes());
  const auto is_point = [&](int index) { return index >= 0 && index < points.size(0); };
  if (clusters <= std::ssize(alone) || clusters > points.size(0) ||
      !std::ranges::all_of(alone, is_point)) {
    throw InputError("cannot make ", clusters, " clusters of ", points.size(0), " points, with [",
                     Join(alone), "] alone");
  }
  return Cluster(points.detach().to(at::kCPU, at::kDouble), clusters, linkages.at(linkage), alone);
}

// Each of the expert's tensors has a first axis for the members.
Expert Stacked(const Members& members, const LentLayer& layer) {
  std::vector<Expert> experts;
  for (size_t i = 0; i < members.experts.size(); ++i) experts.push_back(members.Aligned(*layer, i));
  Expert stacked;
  for (const ExpertPart& part : kExpertParts) {
    if (!(experts[0].*part.tensor).defined()) continue;
    std::vector<Tensor> each;
    each.reserve(experts.size());
    for (const Expert& expert : experts) each.push_back(expert.*part.tensor);
    stacked.*part.tensor = at::stack(each).to(at::kFloat);
  }
  return stacked;
}

void BindMembers(py::module_& module) {
  py::class_<Members>(module, "Members", "The experts of one group, with the leader first.")
      .def_readonly("experts", &Members::experts, "Their indices in the layer.")
      .def(
          "aligned",
          [](const Members& members, const LentLayer& layer, size_t member) {
            if (member >= members.experts.size()) {
              throw py::index_error(Concat("`member` is a place among the group's ",
                                           members.experts.size(), " experts, not ", member));
            }
            return members.Aligned(*layer, member);
          },
          "layer"_a, "member"_a, WithoutGil(),
          "Returns the weights of `experts[member]`, with its neurons in the leader's order.")
      .def("stacked", &Stacked, "layer"_a, WithoutGil(),
           "Returns all the aligned weights in float32, with a first axis for the members.")
      .def("weights", &Members::Weights, "scores"_a,
           "Returns the members' entries of `scores` [experts], or equal weights if all are 0.");
}

}  // namespace

void BindSteps(py::module_& module) {
  BindMembers(module);
  module.def("make_pruned", &MakeBy<PruneSteps>, "strategy"_a, "layers"_a, "budget"_a,
             "Prunes by the strategy's `allocate` and `saliency`.");
  module.def("make_merged", &MakeBy<MergeSteps>, "strategy"_a, "layers"_a, "budget"_a,
             "Merges by the strategy's `allocate`, `group`, `align` and `combine`.");
  module.def(
      "allocate_as",
      [](const std::string& method, const std::vector<LentLayer>& layers, const Budget& budget) {
        return (*BuiltInMerge(method).*&OpenMerge::Allocate)(ViewsOf(layers), budget);
      },
      "method"_a, "layers"_a, "budget"_a, WithoutGil(), "Allocates as a built-in merge does.");
  module.def(
      "group_as",
      [](const std::string& method, const LentLayer& layer, int keep) {
        if (keep <= std::ssize(layer->protected_experts) || keep > layer->shape.experts)
          throw InputError("cannot make ", keep, " groups in layer ", layer->layer);
        return (*BuiltInMerge(method).*&OpenMerge::Group)(*layer, keep);
      },
      "method"_a, "layer"_a, "keep"_a, WithoutGil(), "Groups as a built-in merge does.");
  module.def(
      "working_bytes_of",
      [](const std::string& method, const MoeShape& shape) {
        return BuiltInMerge(method)->WorkingBytes(shape);
      },
      "method"_a, "shape"_a, "Returns the bytes that one step of a built-in merge holds.");
  module.def("cluster", &ClusterPoints, "points"_a, "clusters"_a, "linkage"_a = "average",
             "alone"_a = std::vector<int>(), WithoutGil(),
             "Joins the nearest of `points` [count, dimensions] until `clusters` groups remain.\n\n"
             "`linkage` is average, single or complete. The points in `alone` stay by themselves.");
  module.def(
      "align_by_weights",
      [](const LentLayer& layer, const Expert& leader, const Expert& member) {
        return AlignByWeights(*layer, leader, member);
      },
      "layer"_a, "leader"_a, "member"_a, WithoutGil(),
      "Returns for each of the leader's neurons the member's that goes with it, as in M-SMoE.");
  module.def("plan_of_experts", &LayerPlan::FromExperts, "experts"_a,
             "Returns a plan in which each source of these experts keeps its router row.");
}

}  // namespace winnow::python
