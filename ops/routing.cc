#include "ops/routing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ATen/ops/softplus.h>

#include "ops/autograd.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

// In a router a rounding error can change which expert runs, and a float32 sum's own error is as
// large as that of its inputs. The product is small enough to afford float64.
at::ScalarType LogitType(at::ScalarType dtype) { return dtype == at::kFloat ? at::kDouble : dtype; }

Routing RoutePlain(const Tensor& logits, const Router& router) {
  const Tensor selected =
      logits.argsort(/*stable=*/true, 1, /*descending=*/true).narrow(1, 0, router.k).contiguous();
  Tensor gates = logits.to(at::kFloat).softmax(1).gather(1, selected);
  if (router.rule.renormalize) gates = gates / gates.sum(1, /*keepdim=*/true);
  return SortChoices(selected, gates, router);
}

// One token's choices. `order` is scratch, with a place for each slot.
void Choose(const double* logits, const Router& router, std::vector<int64_t>& order,
            int64_t* selected, float* gates) {
  const auto key = [&](int64_t slot) { return std::isnan(logits[slot]) ? INFINITY : logits[slot]; };
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(
      order.begin(), order.begin() + router.k, order.end(),
      [&](int64_t a, int64_t b) { return key(a) > key(b) || (key(a) == key(b) && a < b); });
  const auto weight = [&](int64_t slot) {
    return std::exp(static_cast<float>(logits[slot]) - static_cast<float>(logits[order[0]]));
  };
  double sum = 0;
  for (int64_t rank = 0; rank < router.k; ++rank) {
    selected[rank] = order[rank];
    sum += gates[rank] = weight(order[rank]);
  }
  if (!router.rule.renormalize) {
    for (int64_t rank = router.k; rank < std::ssize(order); ++rank) sum += weight(order[rank]);
  }
  for (int64_t rank = 0; rank < router.k; ++rank)
    gates[rank] = static_cast<float>(gates[rank] / sum);
}

Routing RouteCpu(const Tensor& logits, const Router& router) {
  const int64_t tokens = logits.size(0);
  const int64_t slots = logits.size(1);
  const int64_t k = router.k;
  Routing routing{at::empty({tokens, k}, at::kLong), at::empty({tokens, k}, at::kFloat),
                  at::empty({tokens, k}, at::kLong), at::empty({tokens * k}, at::kLong),
                  at::zeros({router.experts}, at::kInt)};
  const auto* scores = HostElements<double>(logits, {tokens, slots});
  auto* selected = routing.selected.data_ptr<int64_t>();
  auto* gates = routing.gates.data_ptr<float>();
  ParallelRanges(tokens, RowsPerTask(slots * k), [&](int64_t begin, int64_t end) {
    std::vector<int64_t> order(slots);
    for (int64_t token = begin; token < end; ++token) {
      Choose(scores + token * slots, router, order, selected + token * k, gates + token * k);
    }
  });

  // A counting sort: `next` goes from each expert's count to its first row, and on to its end.
  const auto* expert_of = HostElements<int64_t>(router.slot_experts, {slots});
  auto* next = routing.ends.data_ptr<int32_t>();
  auto* rows = routing.rows.data_ptr<int64_t>();
  auto* sources = routing.sources.data_ptr<int64_t>();
  for (int64_t choice = 0; choice < tokens * k; ++choice) ++next[expert_of[selected[choice]]];
  int32_t first = 0;
  for (int64_t expert = 0; expert < router.experts; ++expert) {
    first += std::exchange(next[expert], first);
  }
  for (int64_t choice = 0; choice < tokens * k; ++choice) {
    rows[choice] = next[expert_of[selected[choice]]]++;
    sources[rows[choice]] = choice / k;
  }
  return routing;
}

// With `extras`, slots share experts, some of which then get no tokens, and gates are not scaled.
Problem RouteProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Tensor logits =
      inputs.Values({shape.tokens, shape.experts}, 4).to(LogitType(runtime.dtype));
  const Tensor slots = at::arange(shape.experts, runtime.options().dtype(at::kLong));
  const Router router{{},
                      shape.extras ? slots * slots % shape.experts : slots,
                      shape.experts,
                      shape.top_k,
                      {!shape.extras}};
  const auto run = [=]() -> Problem::Results {
    const auto [selected, gates, rows, sources, ends] = Route(logits, router, runtime);
    return {selected, gates, rows, sources, ends};
  };
  constexpr int64_t kBytesPerChoice = 3 * sizeof(int64_t) + sizeof(float);
  return {.run = run,
          .bytes = inputs.Bytes(logits.numel()) +
                   static_cast<double>(shape.tokens * shape.top_k * kBytesPerChoice),
          .exact = {1}};
}

std::vector<KernelShape> RoutingShapes(const Runtime& runtime) {
  const int64_t many = runtime.device.is_cuda() ? 4'099 : 139;
  return {{},
          {.tokens = 1, .experts = 32, .top_k = 1, .extras = false},
          {.tokens = many, .experts = 130, .top_k = 8, .extras = false}};
}

KernelCheck route({"route", OnGpuOrInFloat32, RouteProblem, RoutingShapes});

Routing TopOfSoftmax(const Tensor& logits, const Router& router, const Runtime& runtime) {
  if (Tracked(logits) || !route.Allows(runtime)) return RoutePlain(logits, router);
  return runtime.gpu_kernels() ? gpu::Route(logits, router, runtime) : RouteCpu(logits, router);
}

// `keys` [tokens, slots], with minus infinity outside each token's chosen groups.
Tensor WithinBestGroups(const Tensor& keys, const RouterRule& rule) {
  const Tensor grouped = keys.unflatten(1, {rule.groups, -1});
  const Tensor worst = std::get<0>(grouped.topk(rule.group_top, 2))
                           .sum(2)
                           .argsort(/*stable=*/true, 1, /*descending=*/true)
                           .slice(1, rule.chosen_groups);
  return grouped.scatter(1, worst.unsqueeze(2).expand({-1, -1, grouped.size(2)}), -INFINITY)
      .flatten(1);
}

// A token's id is written as digits in this base, which every floating-point type holds exactly.
constexpr int64_t kDigitBase = 256;

Tensor DigitValues(at::Device device) {
  return Indices(std::array<int64_t, kTokenColumns>{1, kDigitBase, kDigitBase * kDigitBase},
                 device);
}

}  // namespace

Tensor WithTokens(const Tensor& x, const Tensor& tokens) {
  const Tensor digits = tokens.unsqueeze(1).floor_divide(DigitValues(tokens.device())) % kDigitBase;
  return at::cat({x, digits.to(x.device()).to(x.scalar_type())}, 1);
}

Tensor RouterInput(const Tensor& x, const Router& router) {
  const int64_t hidden = router.weight.size(1);
  const int64_t columns =
      router.first_column + hidden + (router.table.defined() ? kTokenColumns : 0);
  TORCH_CHECK(x.size(1) == columns, "the router needs its block's whole input, of ", columns,
              " columns, and was given ", x.size(1));
  return columns == hidden ? x : x.narrow(1, router.first_column, hidden).contiguous();
}

Tensor TableSlots(const Tensor& x, const Router& router) {
  if (!router.table.defined()) return {};
  const Tensor tokens = (x.slice(1, -kTokenColumns).to(at::kLong) * DigitValues(x.device())).sum(1);
  return x.new_zeros({x.size(0), router.weight.size(0)}, at::kBool)
      .scatter_(1, router.table.index_select(0, tokens), true);
}

// The value is finite, so that these slots still come before those that RouteWithout() removes.
Tensor Restricted(const Tensor& logits, const Tensor& allowed) {
  return allowed.defined() ? logits.masked_fill(allowed.logical_not(), -1e4) : logits;
}

Tensor LoadRouter(const Tensor& weight, const RouterRule& rule, const Runtime& runtime) {
  const bool widen = rule.in_float32 && at::elementSize(runtime.dtype) == 2;
  return weight.to(runtime.device, widen ? at::kFloat : LogitType(runtime.dtype)).contiguous();
}

Tensor RouterLogits(const Tensor& x, const Router& router, const Runtime& runtime) {
  const Tensor& weight = router.weight;
  const Tensor input = RouterInput(x, router);
  return Biased(weight.element_size() > 2 ? input.to(weight.scalar_type()).mm(weight.t())
                                          : Linear(input, weight, runtime),
                router.bias);
}

Routing Route(const Tensor& logits, const Router& router, const Runtime& runtime) {
  const RouterRule& rule = router.rule;
  const bool grouped = rule.chosen_groups < rule.groups;
  const bool by_logits = !grouped && !router.selection_bias.defined();
  if (by_logits && rule.score == RouterScore::kSoftmax) {
    Routing routing = TopOfSoftmax(logits, router, runtime);
    if (rule.scale != 1) routing.gates.mul_(rule.scale);
    if (router.slot_scales.defined()) routing.gates.mul_(router.slot_scales.take(routing.selected));
    return routing;
  }
  // The same kernels choose and sort, by keys that pose as logits.
  const Tensor wide = logits.to(at::kDouble);
  const Tensor scores = SlotScores(wide, rule);
  Tensor keys = by_logits ? wide : Biased(scores.clone(), router.selection_bias);
  if (grouped) keys = WithinBestGroups(keys, rule);
  Routing routing = TopOfSoftmax(keys, router, runtime);
  routing.gates = GatesOf(scores, routing.selected, router).to(at::kFloat);
  return routing;
}

// A score of 0 is not enough, where a selection bias is added to it.
Routing RouteWithout(const Tensor& absent, const Tensor& logits, Router router,
                     const Runtime& runtime) {
  if (router.selection_bias.defined()) {
    router.selection_bias =
        router.selection_bias.expand(absent.sizes()).masked_fill(absent, -INFINITY);
  }
  return Route(logits.masked_fill(absent, -INFINITY), router, runtime);
}

Tensor SlotScores(const Tensor& logits, const RouterRule& rule) {
  switch (rule.score) {
    case RouterScore::kSoftmax:
      return logits.softmax(1);
    case RouterScore::kSigmoid:
      return logits.sigmoid();
    case RouterScore::kRootOfSoftplus:
      return at::softplus(logits).clamp_min(1e-30).sqrt();  // the root has no gradient at 0
  }
  TORCH_CHECK(false, "no such router score");
}

Tensor GatesOf(const Tensor& scores, const Tensor& selected, const Router& router) {
  const RouterRule& rule = router.rule;
  Tensor gates = scores.gather(1, selected);
  if (rule.renormalize)
    gates = gates / (gates.sum(1, /*keepdim=*/true) + rule.added_to_sum).clamp_min(rule.least_sum);
  if (router.slot_scales.defined()) gates = gates * router.slot_scales.take(selected);
  return gates * rule.scale;
}

Routing SortChoices(const Tensor& selected, const Tensor& gates, const Router& router) {
  const Tensor choices = router.slot_experts.take(selected).flatten();
  const Tensor order = choices.argsort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor rows =
      order.new_empty(order.sizes()).scatter_(0, order, at::arange(order.numel(), order.options()));
  const Tensor counts = choices.new_zeros({router.experts})
                            .scatter_add_(0, choices, choices.new_ones(choices.sizes()));
  return {selected, gates, rows.view(selected.sizes()), order.floor_divide(selected.size(1)),
          counts.cumsum(0, at::kInt)};
}

Routing RandomRouting(int64_t tokens, int64_t experts, int64_t k, at::Device device) {
  const Router router{
      {}, at::arange(experts, at::TensorOptions(at::kLong).device(device)), experts, k};
  return RoutePlain(UniformTensor({tokens, experts}, 0, {device}), router);
}

}  // namespace winnow
