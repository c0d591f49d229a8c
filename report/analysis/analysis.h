// Turns a run's samples into each metric's value and interval, and finds the degenerate variants.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/analysis/bootstrap.h"
#include "report/results/metric.h"
#include "report/results/results.h"

namespace winnow {

// The metrics of one variant, or of a contender: the variants that differ only in their seed. A
// contender has the mean of their metrics, except that a median is taken over all their answers
// together. Its intervals resample the seeds along with the samples.
struct VariantFigures {
  std::string name;
  std::vector<const VariantResult*> variants;                              // at least one, by seed
  std::map<std::pair<std::string_view, std::string>, Replicates> figures;  // by key and source
  std::vector<const VariantFigures*> seeds;  // the figures of each of `variants` alone
  // Why it is degenerate, in words: "loops on 81% of the prompts (the original: 0%)".
  std::vector<std::string> faults;

  // Returns the metric on a source, or nothing if it is undefined or was not measured there.
  std::optional<Estimate> Get(const Metric& metric, const std::string& source) const;
  // Returns the first of `variants`, which stands for them all in kind, method, ratio and size.
  const VariantResult& first() const { return *variants.front(); }
  // Returns whether the variant was measured on the source, even if its metrics are undefined.
  bool MeasuredOn(const SourceResult& source) const;
  // Returns whether it has a fault, as FaultsAgainst() finds them, beside the original.
  bool degenerate() const { return !faults.empty(); }
};

using VariantList = std::vector<const VariantFigures*>;

// Returns whether any entry of the list is a mean over several seeds.
bool HasSeveralSeeds(const VariantList& listed_variants);

// Returns the metric of `a` minus that of `b`, on the same resamples, or nothing if either lacks
// it. The difference of a tail percentile has no interval.
std::optional<Estimate> PairedDifference(const VariantFigures& a, const VariantFigures& b,
                                         const Metric& metric, const std::string& source);

// The metrics of every variant and contender of a run. It points into the results, which must
// outlive it.
struct Analysis {
  explicit Analysis(const Results& results);
  Analysis(const Analysis&) = delete;  // its figures point to one another

  const Results& results;
  std::vector<VariantFigures> variants;    // one for each of results.variants
  std::vector<VariantFigures> contenders;  // one for each contender's name, the original first
};

// Returns the contenders as tables list them: the original, then by ratio, then those without one.
VariantList ContendersByRatio(const Analysis& analysis);

// Returns the number of a source's prompts, rows, items or tasks.
int SampleCount(const Results& results, const SourceResult& source);

// Returns whether the variant is smaller in the compact layout than in the stock layout.
bool IsCompact(const VariantResult& variant);
// Returns a size such as "10.6 MB", followed by kCompactMark if IsCompact(). It is empty if the
// size is not known.
std::string SizeText(const VariantResult& variant);
// Returns a variant's active parameters as a text such as "428M", or "" if they are not known.
std::string ActiveText(const VariantResult& variant);
// Returns whether the run counted active parameters, which those of version 0.1.0 did not.
bool HasActiveParameters(const Results& results);
inline constexpr std::string_view kCompactMark = "*";
inline constexpr std::string_view kCompactFootnote =
    "* Size in the compact layout. The stock layout repeats merged experts and is larger.";

// Returns the sources with those that decide the verdict first: text, tasks, choices and prompts.
std::vector<const SourceResult*> SourcesByWeight(const Results& results);

}  // namespace winnow
