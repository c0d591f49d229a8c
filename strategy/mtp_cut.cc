#include "strategy/mtp_cut.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <absl/strings/str_format.h>

#include "checkpoint/mtp.h"
#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/narrow_forms.h"
#include "engine/mtp_walk.h"
#include "io/progress.h"
#include "strategy/narrowing/wide_expert.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

constexpr const char* kField = "mtp/gated-norm";  // float64 [experts], for each drafted token
// With 256 experts and 8 choices, an expert sees about a thousand of these.
constexpr int64_t kCalibrationTokens = 32'768;
// The standard error of an agreement on these is at most 0.6 points.
constexpr int64_t kMeasuredTokens = 8'192;

MtpWalk WalkOn(std::span<const CalibrationData> data, int64_t tokens, const Variant& model,
               const Checkpoint& mtp, const Runtime& runtime) {
  return {model, mtp, SampleOfAll(data).Spread(tokens).sequences, runtime};
}

void OrWarn(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    Warn(Concat("the block for multi-token prediction could not be run: ", error.what()));
  }
}

// Returns float64 [experts], on the CPU: the mean over the tokens of gate times output norm.
Tensor MeanGatedNorms(const MtpWalk& walk, const Variant& block) {
  const int64_t experts = block.checkpoint().config().experts;
  Tensor sum = at::zeros({experts}, at::kDouble);
  if (walk.tokens() == 0) return sum;
  walk.Run(block, [&](const LayerWalk& layers, const LayerWeights& weights, const Tensor& x) {
    const MoeBlock moe(weights, layers.runtime());
    layers.InSlices(x.size(0), [&](int64_t begin, int64_t count) {
      const Tensor rows = x.narrow(0, begin, count);
      Routing routing = moe.Route(moe.Logits(rows));
      const Tensor norms = at::linalg_vector_norm(moe.RunChoices(rows, routing), 2, 1,
                                                  /*keepdim=*/false, at::kFloat);
      sum.add_(BySlot(norms.take(routing.rows) * routing.gates, routing, experts).sum(0).cpu());
    });
  });
  return sum / walk.tokens();
}

// Blends the sources as Statistics::Get() does. Undefined unless all of them have the field.
Tensor Blended(const Statistics& statistics, int64_t experts) {
  const bool weighted = std::ranges::any_of(statistics.sources,
                                            [](const auto& one) { return one.weight.has_value(); });
  Tensor sum;
  for (const SourceStatistics& source : statistics.sources) {
    const auto field = source.fields.find(kField);
    if (field == source.fields.end()) return {};
    if (!field->second.sizes().equals({experts}) || !AllFinite(field->second))
      throw InputError("the statistics are damaged: '", kField, "' of source '", source.name,
                       "' must be ", experts, " finite numbers");
    const Tensor share =
        field->second.to(at::kDouble) *
        (weighted ? source.weight.value_or(1) : static_cast<double>(source.tokens));
    sum = sum.defined() ? sum + share : share;
  }
  return sum;
}

// Returns the places of the `count` highest of `values` [groups, size] in each group, ascending.
std::vector<int> HighestOf(const Tensor& values, int64_t count) {
  const Tensor best =
      values.cpu().argsort(/*stable=*/true, 1, /*descending=*/true).slice(1, 0, count);
  std::vector<int> places =
      ToVector<int>(best + at::arange(values.size(0)).unsqueeze(1) * values.size(1));
  std::ranges::sort(places);
  return places;
}

// A neuron adds its activation times its column of the down projection. An expert that no token
// chose keeps those with the longest columns.
std::vector<int> BusiestNeurons(const WideExpert& expert, const Tensor& down, const Tensor& x,
                                const ExpertTokens& tokens, int width) {
  const Tensor squares = expert.Activations(x, tokens).square_().sum(0).cpu().to(at::kDouble);
  return HighestOf(((squares + 1e-30) * down.to(at::kFloat).square().sum(0)).unsqueeze(0), width);
}

void ChooseNeurons(const MtpWalk& walk, const Variant& block, int width, MtpPlan& plan) {
  const Checkpoint& mtp = block.checkpoint();
  const int layer = mtp.config().moe_layers[0];
  walk.Run(block, [&](const LayerWalk& layers, const LayerWeights& weights, const Tensor& x) {
    const Runtime& runtime = layers.runtime();
    const MoeBlock moe(weights, runtime);
    const Routing routing = moe.Route(moe.Logits(x));
    for (const int expert : plan.experts) {
      plan.neurons.push_back(BusiestNeurons({mtp, layer, expert, runtime},
                                            mtp.ExpertAt(layer, expert).down, x,
                                            ExpertTokens::Of(routing, expert), width));
      EvictExpert(mtp, layer, expert, runtime);
    }
    if (mtp.config().FateOfShared() != SharedFate::kNarrowed) return;
    plan.shared_neurons =
        BusiestNeurons({mtp, layer, std::nullopt, runtime}, SharedExpertAt(mtp, layer).down, x,
                       ExpertTokens::All(x), width);
  });
}

}  // namespace

bool RunsMtp(const Checkpoint& model) {
  return HasMtpExperts(model) && model.config().quantization.kind != Quantization::kOpaque &&
         WhyMtpCannotOpen(model).empty();
}

void CalibrateMtp(const std::shared_ptr<const Checkpoint>& model,
                  std::span<const CalibrationData> data, const Runtime& runtime,
                  Statistics& statistics) {
  if (!RunsMtp(*model)) return;
  const Variant block(OpenMtp(*model));
  OrWarn([&] {
    for (size_t source = 0; source < data.size(); ++source) {
      statistics.sources.at(source).fields[kField] =
          MeanGatedNorms(WalkOn(data.subspan(source, 1), kCalibrationTokens, Variant(model),
                                block.checkpoint(), runtime),
                         block);
    }
  });
}

void ChooseMtpExperts(Plan& plan, const PlanInputs& inputs) {
  if (plan.mtp.drop || !RunsMtp(*inputs.checkpoint)) return;
  const ModelConfig& config = inputs.checkpoint->config();
  const Variant planned(inputs.checkpoint, plan);
  const std::optional<int> slots = SlotsInEachLayer(planned);
  const bool narrows = planned.width() < config.expert_width;
  if (!slots || (*slots == config.experts && !narrows)) return;

  const Variant block(OpenMtp(*inputs.checkpoint));
  Tensor added = Blended(inputs.statistics, config.experts);
  const auto best_experts = [&] {
    return HighestOf(added.view({config.router.groups, -1}), *slots / config.router.groups);
  };
  if (added.defined() && !narrows) plan.mtp.experts = best_experts();
  if ((added.defined() && !narrows) || inputs.data.empty()) return;
  OrWarn([&] {
    const MtpWalk walk = WalkOn(inputs.data, kCalibrationTokens, planned.Unchanged(),
                                block.checkpoint(), inputs.runtime);
    if (walk.tokens() == 0) return;
    if (!added.defined()) added = MeanGatedNorms(walk, block);
    MtpPlan chosen{.experts = best_experts()};
    if (narrows) ChooseNeurons(walk, block, planned.width(), chosen);
    plan.mtp = std::move(chosen);
  });
}

void MeasureMtp(Plan& plan, const PlanInputs& inputs) {
  plan.provenance.erase("mtp_agreement");
  if (inputs.data.empty() || !RunsMtp(*inputs.checkpoint)) return;
  const Variant planned(inputs.checkpoint, plan);
  const MtpExport mtp(planned);
  if (!mtp.kept) return;
  const Variant whole(OpenMtp(*inputs.checkpoint));
  OrWarn([&] {
    const MtpWalk original = WalkOn(inputs.data, kMeasuredTokens, planned.Unchanged(),
                                    whole.checkpoint(), inputs.runtime);
    if (original.tokens() == 0) return;
    const double before = original.Run(whole);
    const double after =
        WalkOn(inputs.data, kMeasuredTokens, planned, whole.checkpoint(), inputs.runtime)
            .Run(mtp.cut.value_or(whole));
    plan.provenance["mtp_agreement"] = {
        {"before", before}, {"after", after}, {"tokens", original.tokens()}};
    Note(absl::StrFormat(
        "multi-token prediction drafts the model's likeliest token for %.1f%% of %d "
        "calibration tokens (the original: %.1f%%)",
        100 * after, original.tokens(), 100 * before));
  });
}

}  // namespace winnow
