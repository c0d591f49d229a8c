#include "report/analysis/verdict.h"

#include <algorithm>
#include <limits>

#include "report/analysis/faults.h"
#include "report/analysis/size_classes.h"

namespace winnow {
namespace {

// Of the run's risk, this much is spent on defeats by a fault, and the rest on the metrics.
constexpr double kFaultShare = 0.2;

// The risk that one comparison may take, on one side.
struct Risks {
  double metric;
  double fault;
};

class Contest {
 public:
  Contest(const SourceResult& source, const Results& results, Risks risks)
      : source_(source), results_(results), risks_(risks), metric_(RankingMetric(source)) {}

  Pick Decide(const SizeClass& size) const {
    Pick pick{.ratio = size.ratio,
              .removed = size.removed,
              .source = source_.name,
              .samples = SampleCount(results_, source_),
              .metric = metric_};
    VariantList ranked;
    for (const VariantFigures* contender : size.members) {
      (contender->Get(metric_, source_.name) ? ranked : pick.unranked).push_back(contender);
      if (contender->degenerate()) pick.degenerate.push_back(contender);
    }
    if (ranked.empty()) return pick;
    std::ranges::stable_sort(ranked, std::greater(), [&](const VariantFigures* contender) {
      return Direction() * contender->Get(metric_, source_.name)->value;
    });
    pick.leader = ranked.front();
    if (std::ranges::all_of(ranked, &VariantFigures::degenerate)) {
      pick.outcome = Outcome::kAllDegenerate;
      return pick;
    }
    const auto stock = std::ranges::find_if(ranked, [](const VariantFigures* contender) {
      return !contender->degenerate() && !IsCompact(contender->first());
    });
    if (stock != ranked.end()) pick.best_stock = *stock;
    pick.winner = FirstUnbeaten(ranked);
    std::erase(ranked, pick.winner);
    pick.outcome = Compare(ranked, pick);
    pick.clearly_ahead = std::ranges::all_of(
        ranked, [&](const VariantFigures* rival) { return ClearlyAhead(*pick.winner, *rival); });
    return pick;
  }

 private:
  // 1 where more is better, and -1 where less is.
  double Direction() const { return metric_ == Metric::kKl ? -1 : 1; }

  Gap GapOf(const VariantFigures& a, const VariantFigures& b) const {
    return GapBetween(a, b, metric_, source_, results_).value();
  }

  // The faults by which `a` beats `b`. There are none if each has some against the other.
  std::vector<std::string> DecidingFaults(const VariantFigures& a, const VariantFigures& b) const {
    const auto against = [&](const VariantFigures& one, const VariantFigures& other) {
      return one.degenerate() ? FaultsAgainst(one, other, results_, risks_.fault, Seeds::kAny)
                              : std::vector<std::string>();
    };
    return against(a, b).empty() ? against(b, a) : std::vector<std::string>();
  }

  bool ClearlyAhead(const VariantFigures& a, const VariantFigures& b) const {
    const Gap gap = GapOf(a, b);
    return gap.samples >= kFewestSamples &&
           Direction() * gap.value > gap.Margin(risks_.metric, Seeds::kAny);
  }

  bool Beats(const VariantFigures& a, const VariantFigures& b) const {
    return !DecidingFaults(a, b).empty() || (ClearlyAhead(a, b) && DecidingFaults(b, a).empty());
  }

  // If each is beaten by another, in a ring, it is the first that is sound.
  const VariantFigures* FirstUnbeaten(const VariantList& ranked) const {
    for (const VariantFigures* contender : ranked) {
      const auto beats_it = [&](const VariantFigures* rival) { return Beats(*rival, *contender); };
      if (std::ranges::none_of(ranked, beats_it)) return contender;
    }
    return *std::ranges::find_if_not(ranked, &VariantFigures::degenerate);
  }

  // Fills in how the winner stands against its `rivals`, which are in their order of rank.
  Outcome Compare(const VariantList& rivals, Pick& pick) const {
    const VariantFigures& winner = *pick.winner;
    VariantList behind;
    for (const VariantFigures* rival : rivals) {
      if (std::vector<std::string> faults = DecidingFaults(winner, *rival); !faults.empty()) {
        pick.ruled_out.push_back({rival, std::move(faults)});
      } else {
        (Beats(winner, *rival) ? behind : pick.also_close).push_back(rival);
      }
    }
    const bool beats_all = pick.also_close.empty();
    if (!beats_all || !behind.empty()) {
      pick.runner_up = beats_all ? behind.front() : pick.also_close.front();
      std::erase(pick.also_close, pick.runner_up);
      DescribeLead(pick);
    }
    if (winner.degenerate()) return Outcome::kBestDegenerate;
    if (rivals.empty()) return Outcome::kUnopposed;
    if (!beats_all) return pick.samples < kFewestSamples ? Outcome::kTooFew : Outcome::kTooClose;
    return std::ranges::all_of(rivals, &VariantFigures::degenerate) ? Outcome::kOnlySound
                                                                    : Outcome::kClear;
  }

  void DescribeLead(Pick& pick) const {
    pick.difference = PairedDifference(*pick.winner, *pick.runner_up, metric_, source_.name);
    const Gap gap = GapOf(*pick.winner, *pick.runner_up);
    pick.tested_difference = Estimate{gap.value};
    if (gap.samples < 2) return;
    const double margin = gap.Margin(risks_.metric, Seeds::kAny);
    // Accuracies differ by at most 100 points.
    const double most = gap.step > 0 ? 1 : std::numeric_limits<double>::infinity();
    pick.tested_difference->interval = {std::max(gap.value - margin, -most),
                                        std::min(gap.value + margin, most)};
    const double lead = Direction() * gap.value;
    pick.needs_seeds = lead <= margin && lead > gap.Margin(risks_.metric, Seeds::kAsTheyAre);
  }

  const SourceResult& source_;
  const Results& results_;
  Risks risks_;
  Metric metric_;
};

}  // namespace

std::vector<Pick> Picks(const Analysis& analysis) {
  const Results& results = analysis.results;
  std::vector<const SourceResult*> sources = SourcesByWeight(results);
  std::erase_if(sources, [&](const SourceResult* source) {
    return source->kind == SourceKind::kPrompts || source->is_second_mark ||
           (source->kind == SourceKind::kChoices && !results.variants.front().text.empty());
  });
  VariantList contenders;
  for (const VariantFigures& contender : analysis.contenders) contenders.push_back(&contender);
  const std::vector<SizeClass> sizes = SizeClasses(contenders, results);

  // A winner must beat all its rivals, so a contest of many is no riskier than one of two, either
  // of which could win by chance.
  double sides = 0;
  double ordered_pairs = 0;
  for (const SizeClass& size : sizes) {
    const auto members = static_cast<double>(size.members.size());
    sides += members > 1 ? 2 * static_cast<double>(sources.size()) : 0;
    ordered_pairs += members * (members - 1);
  }
  const Risks risks{(1 - kFaultShare) * kRisk / std::max(1.0, sides),
                    kFaultShare * kRisk / std::max(1.0, ordered_pairs)};
  std::vector<Pick> picks;
  for (const SizeClass& size : sizes) {
    for (const SourceResult* source : sources)
      picks.push_back(Contest(*source, results, risks).Decide(size));
  }
  return picks;
}

}  // namespace winnow
