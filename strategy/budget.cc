#include "strategy/budget.h"

#include <bit>
#include <cmath>
#include <numeric>

#include <absl/strings/str_cat.h>

#include "checkpoint/plan/narrow_forms.h"

namespace winnow {
namespace {

// 0 if it asks for none.
int MultipleOf(const Method& method) {
  return static_cast<int>(std::min<int64_t>(method.options.Count("multiple_of"), 1 << 14));
}

// Each further shape takes a pass over the held-out tokens.
constexpr size_t kMostShapes = 5;
// The most that any kernel or format asks for: the block of GGUF's K-quants.
constexpr int kWidestMultiple = 256;

int StepOf(const Method& method, const ModelConfig& config) {
  return std::lcm(method.object->keeps_router() ? 1 : config.router.groups,
                  std::max(1, MultipleOf(method)));
}

// What the stored format asks of a width, if its blocks are to be whole.
int FormatMultiple(const ModelConfig& config) {
  const int64_t multiple = config.quantization.block_multiple;
  return static_cast<int>(std::min<int64_t>(multiple, config.expert_width));
}

// Ascending. The model's own width is the last, unless the options fix another.
std::vector<int> PossibleWidths(const Narrowing& narrowing, const ModelConfig& config) {
  if (narrowing.width > 0) {
    AtPlace("option 'width'", [&] { ValidateWidth(narrowing.width, config); });
    return {narrowing.width};
  }
  const int multiple =
      narrowing.width_multiple > 0 ? narrowing.width_multiple : DefaultWidthMultiple(config);
  AtPlace("option 'width_multiple'", [&] {
    if (multiple > config.expert_width)
      throw InputError(multiple, " is more than the experts' ", config.expert_width, " neurons");
    ValidateWidth(multiple, config);
  });
  std::vector<int> widths;
  for (int width = multiple; width < config.expert_width; width += multiple)
    widths.push_back(width);
  widths.push_back(config.expert_width);
  return widths;
}

// Of the shapes that nearly fill the budget: the first, the last, and others at even steps between.
std::vector<LayerShape> Thinned(std::vector<LayerShape> shapes) {
  const auto neurons = [](LayerShape shape) { return int64_t{shape.experts} * shape.width; };
  int64_t most = 0;
  for (const LayerShape shape : shapes) most = std::max(most, neurons(shape));
  std::erase_if(shapes, [&](LayerShape shape) { return 5 * neurons(shape) < 4 * most; });
  if (shapes.size() <= kMostShapes) return shapes;
  std::vector<LayerShape> few;
  few.reserve(kMostShapes);
  for (size_t i = 0; i < kMostShapes; ++i)
    few.push_back(shapes[i * (shapes.size() - 1) / (kMostShapes - 1)]);
  return few;
}

void WarnOfAwkwardWidth(const Method& method, int width, const ModelConfig& config) {
  if (width == config.expert_width) return;
  const std::string start = absl::StrCat(method.spec, " leaves ", width, " neurons in an expert");
  const int usual = DefaultWidthMultiple(config);
  if (const int block = FormatMultiple(config); width % block != 0) {
    Warn(absl::StrCat(start, ", and serving engines want whole blocks of ", block, " in ",
                      config.quantization.name, "; use a multiple of ", block));
  } else if (width % usual != 0) {
    Warn(absl::StrCat(start, ", which serving kernels and tensor-parallel splits may take badly; ",
                      "a multiple of ", usual, " is safer"));
  } else if (config.expert_width % kWidestMultiple == 0 && width % kWidestMultiple != 0) {
    Note(absl::StrCat(start, ". GGUF's K-quants need a multiple of ", kWidestMultiple,
                      ", which the option width_multiple can ask for"));
  }
}

void WarnOfAwkwardCount(const Method& method, int keep, const ModelConfig& config) {
  if (method.object->keeps_router() || keep == config.experts) return;
  if (config.model_type.starts_with("llama4") && config.experts == 128) {
    Warn(
        "llama.cpp knows this model by its 128 experts, and runs a pruned one with the wrong "
        "attention");
  }
  if (MultipleOf(method) > 0) return;
  const auto warn = [&](const char* cause, int multiple) {
    Warn(absl::StrCat(
        method.spec, " keeps ", keep, " of ", config.experts, " experts, and ", cause,
        "; the option multiple_of=", multiple,
        method.object->narrowing() ? " keeps to such numbers" : " rounds the number up"));
  };
  if (config.experts % 8 == 0 && keep % 8 != 0) {
    warn("serving engines want a number that their expert-parallel size divides", 8);
  } else if (config.experts > 64 && config.experts % 64 == 0 && keep % 64 != 0 &&
             !std::has_single_bit(static_cast<unsigned>(keep))) {
    warn("serving may be slower, since some kernels take only a power of two or a multiple of 64",
         64);
  }
}

}  // namespace

int KeepForRatio(const Method& method, double ratio, const ModelConfig& config) {
  // The margin makes 0.29 * 100, which is 28.999999999999996, count as 29.
  const int exact = config.experts - static_cast<int>(std::floor(config.experts * ratio + 1e-9));
  const int step = StepOf(method, config);
  const int keep = (exact + step - 1) / step * step;
  const std::string place = Concat("ratio ", Json(ratio));
  const std::string rounding = absl::StrCat(exact, " experts rounded up to a multiple of ", step);
  AtPlace(keep == exact ? place : absl::StrCat(place, ", with ", rounding),
          [&] { CheckKeep(method, keep, config); });
  if (keep != exact)
    Note(absl::StrCat(method.spec, " at ", place, " keeps ", keep, ": ", rounding));
  return keep;
}

void CheckKeep(const Method& method, int keep, const ModelConfig& config) {
  config.RequireExperts();
  if (keep > config.experts && method.object->narrowing())
    throw InputError("it cannot keep ", keep, " of the ", config.experts, " experts");
  if (keep >= config.experts && !method.object->narrowing()) {
    throw InputError("keeping ", keep, " of the ", config.experts, " experts removes none");
  }
  const int least = method.object->keeps_router() ? 1 : config.top_k;
  if (keep < least) {
    throw InputError(method.spec, " cannot keep ", keep, " of the ", config.experts,
                     " experts: it needs at least ", least,
                     least > 1 ? ", the number that each token is routed to" : "");
  }
  if (const int multiple = MultipleOf(method); multiple > 0 && keep % multiple != 0) {
    throw InputError(method.spec, " cannot keep ", keep, " experts, which is no multiple of ",
                     multiple);
  }
  if (!method.object->keeps_router() && keep < config.experts) config.CheckSlotsLeft(keep);
}

std::vector<int> PossibleCounts(const Method& method, const ModelConfig& config) {
  config.RequireExperts();
  std::vector<int> counts;
  const int step = StepOf(method, config);
  for (int keep = step; keep <= config.experts; keep += step) {
    try {
      CheckKeep(method, keep, config);
      counts.push_back(keep);
    } catch (const InputError&) {
      continue;  // too few for the router, or all of them
    }
  }
  return counts;
}

// About an eighth of the width leaves enough shapes to choose from, and a power of two splits
// evenly among the GPUs of a tensor-parallel engine.
int DefaultWidthMultiple(const ModelConfig& config) {
  const auto eighth = static_cast<int>(std::bit_floor<unsigned>(config.expert_width / 8));
  return std::min(std::lcm(std::clamp(eighth, 1, kWidestMultiple), FormatMultiple(config)),
                  config.expert_width);
}

std::vector<LayerShape> ShapesThatFit(const Method& method, const ModelConfig& config,
                                      const std::function<bool(LayerShape)>& fits) {
  const Narrowing narrowing = method.object->narrowing().value();
  std::vector<int> counts = PossibleCounts(method, config);
  if (narrowing.experts > 0) {
    AtPlace("option 'experts'", [&] { CheckKeep(method, narrowing.experts, config); });
    counts = {narrowing.experts};
  }
  std::vector<LayerShape> shapes;
  for (const int width : PossibleWidths(narrowing, config)) {
    const auto most = std::find_if(counts.rbegin(), counts.rend(), [&](int experts) {
      return LayerShape{experts, width} != LayerShape{config.experts, config.expert_width} &&
             fits({experts, width});
    });
    if (most == counts.rend()) continue;
    if (!shapes.empty() && shapes.back().experts == *most) shapes.pop_back();
    shapes.push_back({*most, width});
  }
  return Thinned(shapes);
}

std::vector<LayerShape> ShapesOf(const Budget& budget, const ModelConfig& config) {
  if (budget.shapes.empty()) return {{budget.keep, config.expert_width}};
  return budget.shapes;
}

std::string NameOf(LayerShape shape) { return absl::StrCat(shape.experts, " x ", shape.width); }

void WarnOfAwkwardShape(const Method& method, const Budget& budget, const ModelConfig& config) {
  const std::vector<LayerShape> shapes = ShapesOf(budget, config);
  if (shapes.size() > 1) return;
  WarnOfAwkwardCount(method, shapes[0].experts, config);
  WarnOfAwkwardWidth(method, shapes[0].width, config);
}

}  // namespace winnow
