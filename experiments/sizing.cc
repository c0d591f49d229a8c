#include "experiments/sizing.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "io/units.h"
#include "strategy/budget.h"

namespace winnow {
namespace {

double AsDouble(int64_t value) { return static_cast<double>(value); }

// Of a stock export, even if the source is a compact checkpoint.
int64_t AllExpertBytes(const StoredSize& size, const ModelConfig& config) {
  return size.ExpertBytes({config.experts, config.expert_width});
}

// Whether a shape meets a goal. Under a ratio, a shared expert's padding counts as routed experts
// do.
class GoalCheck {
 public:
  GoalCheck(const Method& method, const SizeGoal& goal, NamedModel& model)
      : method_(method), size_(model), by_ratio_(goal.ratio.has_value()) {
    if (goal.bytes) limit_ = *goal.bytes;
    // The margin is for a ratio such as 0.29, which a double cannot hold.
    if (goal.ratio) {
      limit_ = static_cast<int64_t>(AsDouble(AllExpertBytes(size_, model.config())) *
                                    (1 - *goal.ratio + 1e-14));
    }
    if (!goal.bytes) return;
    const int64_t whole = size_.BytesWith(model.config().experts);
    if (limit_ >= whole) throw InputError("the model's weights take only ", FormatBytes(whole));
  }

  bool operator()(LayerShape shape) const { return BytesOf(shape) <= limit_; }

  [[noreturn]] void Refuse(LayerShape smallest) const {
    throw InputError(method_.spec, " cannot leave so little: at its smallest, with ",
                     smallest.experts, " experts of width ", smallest.width, ", the ",
                     by_ratio_ ? "experts" : "weights", " take ", FormatBytes(BytesOf(smallest)),
                     " of the ", FormatBytes(limit_), " allowed");
  }

 private:
  int64_t BytesOf(LayerShape shape) const {
    if (!by_ratio_) return size_.BytesAfter(method_, shape, Layout::kCompact);
    return size_.ExpertBytes(shape) + std::max<int64_t>(0, size_.SharedGrowth(shape.width));
  }

  const Method& method_;
  StoredSize size_;
  bool by_ratio_;
  int64_t limit_ = INT64_MAX;
};

std::vector<LayerShape> NarrowShapes(const Method& method, const GoalCheck& fits,
                                     const ModelConfig& config) {
  config.RequireDecodable("narrow its experts");
  std::optional<LayerShape> smallest;  // of those that are too large
  std::vector<LayerShape> shapes = ShapesThatFit(method, config, [&](LayerShape shape) {
    if (!smallest || shape.experts * shape.width < smallest->experts * smallest->width)
      smallest = shape;
    return fits(shape);
  });
  if (!shapes.empty()) return shapes;
  if (smallest) fits.Refuse(*smallest);
  throw InputError(method.spec, " removes nothing from ", config.experts, " experts of width ",
                   config.expert_width);
}

int MostExperts(const Method& method, const GoalCheck& fits, const ModelConfig& config) {
  const std::vector<int> counts = PossibleCounts(method, config);
  if (counts.empty())
    throw InputError(method.spec, " can remove none of the ", config.experts, " experts");
  const auto too_many = std::partition_point(counts.begin(), counts.end(), [&](int experts) {
    return fits({experts, config.expert_width});
  });
  if (too_many == counts.begin()) fits.Refuse({counts[0], config.expert_width});
  return *std::prev(too_many);
}

}  // namespace

bool FixesShape(const Method& method) {
  const std::optional<Narrowing> narrowing = method.object->narrowing();
  return narrowing && narrowing->experts > 0 && narrowing->width > 0;
}

bool CountsBytes(const Method& method, const SizeGoal& goal) {
  return goal.bytes || method.object->narrowing();
}

void RequireLayoutMeets(const SizeGoal& goal, const Method& method, Layout layout) {
  if (!goal.bytes || !method.object->keeps_router() || layout == Layout::kCompact) return;
  throw InputError("a stock checkpoint repeats each merged expert in its slots, so ", method.spec,
                   " makes it no smaller; use --layout compact, or 'layout: compact' under ",
                   "'compress' in a config");
}

Budget BudgetFor(const Method& method, const SizeGoal& goal, NamedModel& model, uint64_t seed) {
  const ModelConfig& config = model.config();
  config.RequireExperts();
  if (!CountsBytes(method, goal)) return {KeepForRatio(method, goal.ratio.value(), config), seed};
  const std::string place = goal.bytes   ? "size " + FormatBytes(*goal.bytes)
                            : goal.ratio ? Concat("ratio ", Json(*goal.ratio))
                                         : method.spec;
  return AtPlace(place, [&]() -> Budget {
    const GoalCheck fits(method, goal, model);
    if (!method.object->narrowing()) return {MostExperts(method, fits, config), seed};
    const std::vector<LayerShape> shapes = NarrowShapes(method, fits, config);
    return {shapes[0].experts, seed, shapes};
  });
}

double RatioFor(const SizeGoal& goal, const Budget& budget, NamedModel& model) {
  if (goal.ratio) return *goal.ratio;
  const StoredSize size(model);
  const int64_t left = goal.bytes ? *goal.bytes - (size.whole().bytes - size.whole().expert_bytes)
                                  : size.ExpertBytes(budget.shapes.at(0));
  const double removed = 1 - AsDouble(left) / AsDouble(AllExpertBytes(size, model.config()));
  constexpr double kSteps = 10'000;
  return std::clamp(std::round(removed * kSteps), 1.0, kSteps - 1) / kSteps;
}

std::string DescribeBudget(const Budget& budget) {
  if (budget.shapes.empty()) return absl::StrCat("keeps ", budget.keep, " experts a layer");
  if (budget.shapes.size() == 1) {
    return absl::StrCat("keeps ", budget.keep, " experts a layer, of width ",
                        budget.shapes[0].width);
  }
  std::vector<std::string> names;
  names.reserve(budget.shapes.size());
  for (const LayerShape shape : budget.shapes) names.push_back(NameOf(shape));
  return "chooses experts x width among " + absl::StrJoin(names, ", ");
}

}  // namespace winnow
