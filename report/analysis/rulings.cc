#include "report/analysis/rulings.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "io/units.h"
#include "report/analysis/shipping.h"
#include "report/analysis/size_classes.h"
#include "report/analysis/verdict.h"

namespace winnow {
namespace {

using absl::StrCat;

// "a", "a and b", "a, b and c".
std::string Listed(std::vector<std::string> items) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : StrCat(absl::StrJoin(items, ", "), " and ", last);
}

// " LEAD: a and b.", or nothing.
std::string Mention(const std::string& lead, const VariantList& listed_variants) {
  if (listed_variants.empty()) return "";
  std::vector<std::string> names;
  for (const VariantFigures* measured : listed_variants) names.push_back(measured->name);
  return StrCat(" ", lead, ": ", Listed(names), ".");
}

std::string Best(const Pick& pick) {
  return StrCat(pick.metric == Metric::kKl ? "lowest " : "highest ", MetricName(pick.metric));
}

std::string FigureOf(const VariantFigures& measured, const Pick& pick) {
  return pick.metric.Format(measured.Get(pick.metric, pick.source)->value);
}

std::string Headline(const Pick& pick) {
  const std::string place = StrCat("At ", FormatRemoved(pick.removed), " on ", pick.source, ", ");
  switch (pick.outcome) {
    case Outcome::kClear:
      return StrCat(place, pick.winner->name, " is the best of these.");
    case Outcome::kTooClose:
    case Outcome::kTooFew:
      if (pick.outcome == Outcome::kTooFew && pick.difference->value != 0)
        return StrCat(place, pick.winner->name, " comes first, on too few samples to tell.");
      if (pick.needs_seeds && pick.also_close.empty())
        return StrCat(place, pick.winner->name, " comes first, on too few seeds to tell.");
      return StrCat(place, pick.winner->name, " and ", pick.runner_up->name,
                    " are too close to call.");
    case Outcome::kOnlySound:
      return StrCat(place, "only ", pick.winner->name, " is not degenerate.");
    case Outcome::kUnopposed:
      return StrCat(place, pick.winner->name, " has no rival of its size.");
    case Outcome::kAllDegenerate:
      return StrCat(place, "every variant is degenerate.");
    case Outcome::kBestDegenerate:
      return StrCat(place, pick.winner->name, " comes first, but is degenerate.");
    case Outcome::kUnmeasured:
      break;
  }
  return StrCat(place, "no variant can be ranked.");
}

std::string Evidence(const Pick& pick) {
  const auto signed_gap = [&](double gap) { return pick.metric.FormatDifference(gap); };
  const std::string own = StrCat(" The ", MetricName(pick.metric), " of ", pick.winner->name,
                                 " is ", FigureOf(*pick.winner, pick));
  if (!pick.tested_difference) return own + ".";
  const Estimate& tested = *pick.tested_difference;
  const std::string gap =
      StrCat(own, ", against ", FigureOf(*pick.runner_up, pick), " for ", pick.runner_up->name,
             ". The paired difference is ", signed_gap(tested.value));
  if (!tested.interval) return gap + "; one sample gives no interval.";
  const size_t seeds = std::max(pick.winner->seeds.size(), pick.runner_up->seeds.size());
  return StrCat(gap, ", and its interval over ", pick.samples, " samples",
                seeds > 1 ? StrCat(" and ", seeds, " seeds") : "", ", ",
                signed_gap(tested.interval->low), " to ", signed_gap(tested.interval->high),
                tested.ExcludesZero() ? ", excludes 0." : ", includes 0.",
                pick.needs_seeds ? " It is clear for these seeds, but more are needed to show that "
                                   "it holds for others."
                                 : "");
}

// Names the best by the metric, where that is not the winner.
std::string LeaderNote(const Pick& pick) {
  if (pick.leader == nullptr || pick.leader == pick.winner) return "";
  const auto value = [&](const VariantFigures* of) {
    return of->Get(pick.metric, pick.source)->value;
  };
  if (pick.winner != nullptr && value(pick.winner) == value(pick.leader)) return "";
  const std::string lead =
      StrCat(" ", pick.leader->name, " has the ", Best(pick), ", ", FigureOf(*pick.leader, pick));
  if (pick.winner == nullptr) return lead + ".";
  const auto defeat = std::ranges::find(pick.ruled_out, pick.leader, &Defeat::loser);
  return StrCat(lead, ", but it ",
                Listed(defeat == pick.ruled_out.end() ? pick.leader->faults : defeat->faults), ".");
}

std::string CompactNote(const VariantFigures& measured) {
  const VariantResult& variant = measured.first();
  if (!IsCompact(variant)) return "";
  return StrCat(" ", measured.name, " takes ", FormatBytes(*variant.bytes),
                " only in the compact layout; in the stock layout it takes ",
                FormatBytes(*variant.stock_bytes), ".");
}

// Says so if the winner is the larger by enough to show.
std::string SizeNote(const Pick& pick) {
  if (pick.runner_up == nullptr) return "";
  const auto own = static_cast<double>(pick.winner->first().bytes.value_or(0));
  const auto other = static_cast<double>(pick.runner_up->first().bytes.value_or(0));
  if (other == 0 || own < 1.005 * other) return "";
  return absl::StrFormat(" %s is %.1f%% larger than %s.", pick.winner->name,
                         100 * (own / other - 1), pick.runner_up->name);
}

std::string Reasons(const Pick& pick, bool run_has_prompts) {
  VariantList ruled_out;
  for (const Defeat& defeat : pick.ruled_out) ruled_out.push_back(defeat.loser);
  const std::string metric = MetricName(pick.metric);
  std::string reasons =
      StrCat(pick.winner != nullptr ? Evidence(pick) + SizeNote(pick) : "", LeaderNote(pick),
             Mention("Not clearly behind", pick.also_close),
             Mention("Ruled out, as degenerate and clearly more faulty", ruled_out),
             Mention(StrCat("Not ranked, for lack of ", metric[0] == 'a' ? "an " : "a ", metric),
                     pick.unranked));
  if (pick.winner == nullptr) return reasons.substr(1);
  if (pick.winner->degenerate()) reasons += " No rival has its faults clearly less often.";
  reasons += CompactNote(*pick.winner);
  if (IsCompact(pick.winner->first()) && pick.best_stock != nullptr)
    reasons += StrCat(" The best that needs no compact layout is ", pick.best_stock->name, ".");
  if (run_has_prompts && !pick.checked())
    reasons += StrCat(" ", pick.winner->name, " answered no prompts, so it may be degenerate.");
  return reasons.substr(1);
}

Ruling ShippingRuling(const Analysis& analysis) {
  if (analysis.results.limits.empty()) {
    return {"None is called fit to ship, since the run has no limits.",
            "The best of its size may still be far worse than the original. Set 'evaluate.limits', "
            "or give `winnow report` --max-kl or --min-accuracy-kept."};
  }
  const Shipping shipping = DecideShipping(analysis);
  std::string smaller;
  std::string own;
  bool any_unproven = false;
  for (const Trial& trial : shipping.trials) {
    if (trial.contender == shipping.choice) {
      own = StrCat("It takes ", SizeText(trial.contender->first()), "; ", trial.reason, ".");
      break;
    }
    any_unproven |= trial.standing == Standing::kUnproven;
    smaller += StrCat(
        " ", trial.contender->name,
        trial.standing == Standing::kFails ? " fails: " : " is unproven: ", trial.reason, ".");
  }
  if (shipping.choice == nullptr) {
    return {any_unproven ? "Ship none yet: no variant is shown to meet the limits."
                         : "Ship none: no variant meets the limits.",
            smaller.empty() ? "No variant has a size." : smaller.substr(1)};
  }
  return {
      StrCat("Ship ", shipping.choice->name,
             IsCompact(shipping.choice->first()) ? " in the compact layout, which only winnow loads"
                                                 : "",
             ": it is the smallest that meets the limits."),
      own + CompactNote(*shipping.choice) + smaller};
}

}  // namespace

std::vector<Ruling> Rulings(const Analysis& analysis) {
  const Results& results = analysis.results;
  const bool has_prompts = !results.variants.front().prompts.empty();
  std::vector<Ruling> rulings;
  for (const Pick& pick : Picks(analysis))
    rulings.push_back({Headline(pick), Reasons(pick, has_prompts)});
  const bool has_picks = !rulings.empty();
  const auto has_ratio = [](const VariantResult& variant) { return variant.ratio.has_value(); };
  if (std::ranges::none_of(results.variants, has_ratio)) {
    rulings.push_back(
        {"There is nothing to choose between.", "The run has no compressed variant."});
  } else if (!has_picks) {
    rulings.push_back(
        {"No variant is named.",
         StrCat("A ranking needs held-out text, tasks or multiple-choice items, and this run has "
                "none.",
                has_prompts ? " Cross perplexity alone can favour a broken model." : "")});
  } else if (!has_prompts) {
    rulings.push_back({"Degeneracy was not checked.",
                       "The run has no prompts, so any of these variants may loop or fall silent "
                       "when it generates."});
  }
  if (has_picks || !results.limits.empty()) rulings.push_back(ShippingRuling(analysis));
  return rulings;
}

std::string FaultSentence(const VariantFigures& degenerate) {
  return StrCat(degenerate.name, " is degenerate: it ", Listed(degenerate.faults), ".");
}

}  // namespace winnow
