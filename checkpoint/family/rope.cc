// The float32 operations come in transformers' order: a last-bit difference in a frequency grows
// with the position.

#include "checkpoint/family/rope.h"

#include <cmath>
#include <numbers>

#include <ATen/ops/pow.h>
#include <ATen/ops/where.h>

#include "checkpoint/family/config_values.h"

namespace winnow {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// What every scaling starts from.
struct Unscaled {
  double theta;
  Tensor periods;  // positions per radian, for each pair
  double trained_context;
  double context;
};

// Slows the pairs that turn less than `low_freq_factor` times within the trained context, leaves
// those that turn more than `high_freq_factor` times, and blends between.
Rope Llama3(const Json& json, const Unscaled& base) {
  const double factor = Positive(json, "factor");
  const double low = Positive(json, "low_freq_factor");
  const double high = Positive(json, "high_freq_factor");
  if (high < low) throw InputError("'high_freq_factor' must not be below 'low_freq_factor'");
  const Tensor fast = base.periods.reciprocal();
  const Tensor wavelengths = fast.reciprocal() * kTurn;
  const Tensor share = (wavelengths.reciprocal() * base.trained_context - low) / (high - low);
  const Tensor blended = (1 - share) * fast / factor + share * fast;
  return {at::where(wavelengths > base.trained_context / low, fast / factor,
                    at::where(wavelengths < base.trained_context / high, fast, blended))};
}

double YarnGain(double factor, double weight) {
  return 1 + 0.1 * weight * std::log(std::max(1.0, factor));
}

double YarnScale(const Json& json, double factor) {
  const auto gain = [&](double weight) { return YarnGain(factor, weight); };
  const double above = Find<double>(json, "mscale").value_or(0);
  const double below = Find<double>(json, "mscale_all_dim").value_or(0);
  return Positive(json, "attention_factor",
                  above != 0 && below != 0 ? gain(above) / gain(below) : gain(1));
}

// Latent attention applies it under any scaling, and not only YaRN's.
double LatentSharpening(const Json& json, double factor) {
  return std::pow(YarnGain(factor, Find<double>(json, "mscale_all_dim").value_or(0)), 2);
}

// YaRN (arXiv 2309.00071) blends by the pair's index, and sharpens the attention as well.
Rope Yarn(const Json& json, const Unscaled& base) {
  const double factor = Positive(json, "factor", base.context / base.trained_context);
  const auto pairs = static_cast<double>(base.periods.numel());
  const auto pair_that_turns = [&](double times) {
    return pairs * std::log(base.trained_context / (times * kTurn)) / std::log(base.theta);
  };
  double first = pair_that_turns(Positive(json, "beta_fast", 32));
  double last = pair_that_turns(Positive(json, "beta_slow", 1));
  if (Find<bool>(json, "truncate").value_or(true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double span = first == last ? 0.001 : last - first;
  const Tensor kept = 1 - ((at::arange(pairs, at::kFloat) - first) / span).clamp(0, 1);
  return {(base.periods * factor).reciprocal() * (1 - kept) + base.periods.reciprocal() * kept,
          YarnScale(json, factor), LatentSharpening(json, factor)};
}

Rope Scaled(const Json& json, const Unscaled& base) {
  const std::string type = Find<std::string>(json, "rope_type")
                               .value_or(Find<std::string>(json, "type").value_or("default"));
  if (type == "default") return {base.periods.reciprocal()};
  if (type == "yarn") return Yarn(json, base);
  if (type != "linear" && type != "llama3") {
    throw InputError("rope scaling '", type, "' is not supported; linear, llama3 and yarn are");
  }
  const double factor = Positive(json, "factor");
  Rope rope = type == "linear" ? Rope{base.periods.reciprocal() / factor} : Llama3(json, base);
  rope.latent_sharpening = LatentSharpening(json, factor);
  return rope;
}

// The frequencies are those of a head that turns whole, but only the first `share` of them turn.
Rope Proportional(const Json& json, double theta, int head_dim, double share) {
  const Tensor all = at::pow(theta, at::arange(0, head_dim, 2, at::kFloat) / head_dim).reciprocal();
  all.slice(0, static_cast<int64_t>(std::min(share, 1.0) * head_dim / 2)).zero_();
  return {all / Positive(json, "factor", 1)};
}

}  // namespace

Rope ReadRope(const Json& config, int head_dim, bool partial) {
  const char* key = Member(config, "rope_scaling").empty() ? "rope_parameters" : "rope_scaling";
  const Json json = Member(config, key).is_null() ? Json::object() : config[key];
  const double outer_theta = Positive(config, "rope_theta", 10'000);
  const double context = Positive(config, "max_position_embeddings");
  const double outer_share = Positive(config, "partial_rotary_factor", 1);
  const int outer_turned = partial ? Count(config, "rotary_dim", head_dim) : head_dim;
  return AtPlace(key, [&] {
    if (std::any_of(json.begin(), json.end(), [](const Json& one) { return one.is_object(); })) {
      throw InputError("settings for each type of layer are not supported");
    }
    const double share = Positive(json, "partial_rotary_factor", outer_share);
    const double theta = Positive(json, "rope_theta", outer_theta);
    if (partial && Member(json, "rope_type") == "proportional")
      return Proportional(json, theta, head_dim, share);
    if (share != 1 && !partial) {
      throw InputError("a partial_rotary_factor other than 1 is not supported in this family");
    }
    const int turned =
        share == 1 ? outer_turned : static_cast<int>(head_dim * std::min(share, 2.0));
    if (turned < 2 || turned > head_dim || turned % 2 != 0) {
      throw InputError("partial_rotary_factor or rotary_dim turns ", turned, " of a head's ",
                       head_dim, " numbers, which makes no whole pairs");
    }
    constexpr const char* kTrained = "original_max_position_embeddings";
    return Scaled(json, {theta, at::pow(theta, at::arange(0, turned, 2, at::kFloat) / turned),
                         Positive(config, kTrained, Positive(json, kTrained, context)), context});
  });
}

}  // namespace winnow
