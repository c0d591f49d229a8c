// Slim spends the budget on more experts than pruning would keep, each with fewer neurons.

#include <algorithm>
#include <numeric>

#include <absl/strings/str_format.h>

#include "strategy/model_runner.h"
#include "strategy/neuron_criterion.h"
#include "strategy/saliency.h"

namespace winnow {
namespace {

// 0 for "auto".
int SizeOption(const Options& options, const std::string& name, int64_t least = 1) {
  if (options.Text(name) == "auto") return 0;
  const int64_t value = options.Count(name);
  if (value < least) throw InputError("option '", name, "' must be at least ", least, ", or auto");
  return static_cast<int>(std::min<int64_t>(value, INT32_MAX));
}

Registry<Strategy>::Instance ExpertCriterion(const std::string& spec) {
  auto criterion = StrategyRegistry().Make(spec);
  const Strategy& strategy = *criterion.object;
  if (strategy.merges() || strategy.keeps_router() || strategy.reads_data()) {
    throw InputError("option 'criterion' must name a method that prunes by statistics, such as ",
                     "reap, and ", spec, " does not");
  }
  const std::vector<OptionSpec> options = StrategyRegistry().OptionsOf(NameOf(spec));
  const size_t own = StrategyRegistry().Describe(NameOf(spec)).options.size();
  for (const OptionSpec& common : std::span(options).subspan(own)) {
    if (criterion.options.Text(common.name) != common.default_value)
      throw InputError("option '", common.name, "' is slim's own: put a comma before it");
  }
  return criterion;
}

class Slim : public Strategy {
 public:
  explicit Slim(const Options& options) : criterion_(ExpertCriterion(options.Text("criterion"))) {
    narrowing_.experts = SizeOption(options, "experts");
    narrowing_.width = SizeOption(options, "width");
    narrowing_.width_multiple = SizeOption(options, "width_multiple");
    narrowing_.tokens = SizeOption(options, "max_tokens", kLeastSample);
    narrowing_.neurons = NeuronCriterionRegistry().Make(options.Text("neurons")).spec;
    narrowing_.expert_method = criterion_.spec;
    if (narrowing_.width > 0 && narrowing_.width_multiple > 0)
      throw InputError("give one of the options 'width' and 'width_multiple'");
  }

  std::vector<std::string> statistics() const override { return criterion_.object->statistics(); }
  bool reads_data() const override { return true; }
  bool merges() const override { return false; }
  bool keeps_router() const override { return false; }
  std::optional<Narrowing> narrowing() const override { return narrowing_; }

  Proposal Make(std::span<const LayerView> layers, const Budget& budget) const override {
    std::vector<Proposal> candidates;
    candidates.reserve(budget.shapes.size());
    for (const LayerShape shape : budget.shapes)
      candidates.push_back(WithShape(layers, shape, budget.seed));
    if (candidates.size() == 1) return candidates[0];

    const auto [errors, tokens] =
        ModelRunner(layers).CompareShapes(candidates, narrowing_, budget.seed);
    Proposal best = candidates[std::ranges::min_element(errors) - errors.begin()];
    std::vector<std::string> figures;
    for (size_t i = 0; i < candidates.size(); ++i) {
      best.losses[candidates[i].choice] = errors[i];
      figures.push_back(absl::StrFormat("%s %.3g", candidates[i].choice, errors[i]));
    }
    best.remarks = Concat("chose ", best.choice, " (experts x width); a layer's relative error on ",
                          tokens, " held-out tokens: ", Join(figures));
    return best;
  }

 private:
  Proposal WithShape(std::span<const LayerView> layers, LayerShape shape, uint64_t seed) const {
    Proposal proposal{.choice = absl::StrFormat("%dx%d", shape.experts, shape.width),
                      .width = shape.width};
    if (shape.experts < layers[0].shape.experts) {
      proposal.layers = criterion_.object->Make(layers, {shape.experts, seed}).layers;
    } else {
      std::vector<int> all(shape.experts);
      std::iota(all.begin(), all.end(), 0);
      proposal.layers.assign(layers.size(), Pruned(all));
    }
    return proposal;
  }

  Registry<Strategy>::Instance criterion_;
  Narrowing narrowing_;
};

const bool kRegistered = StrategyRegistry().Add<Slim>({
    .name = "slim",
    .summary = "drops a few experts and some neurons of the others, in the shape that does best on "
               "held-out tokens",
    .options = {{"experts", "auto", "the experts to keep in a layer"},
                {"width", "auto", "the neurons to keep in an expert"},
                {"width_multiple", "auto", "consider only widths that are a multiple of this"},
                {"criterion", "gated-sum", "the pruning method that chooses the experts"},
                {"neurons", "second-order",
                 "how to choose neurons: second-order, plain, or a plugin's"},
                {"max_tokens", "auto",
                 "the most calibration tokens to narrow on, without a repair"}},
});

}  // namespace
}  // namespace winnow
