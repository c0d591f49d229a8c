// The metrics of a report: what each is called, which data it is measured on, and how it is
// printed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "report/results/results.h"

namespace winnow {

// How a metric's value is printed.
enum class Notation {
  kThreeDigits,  // significant digits
  kFourDigits,
  kTenths,
  kThousandths,
  kRate,     // in whole per cents; "0%" is kept for none and "100%" for all
  kPercent,  // with one decimal
};

// Describes a metric for the report. It is one of the built-in constants, or a view of a
// RegisteredMetric.
struct Metric {
  SourceKind kind;
  std::string_view key;      // in results.json and the CSV files: "stop_rate"
  std::string_view heading;  // "Stop rate"
  Notation notation;

  // Returns a view of `registered`, which must outlive the result.
  static Metric Of(const RegisteredMetric& registered);

  bool operator==(const Metric& other) const { return key == other.key; }
  // Returns `value` in the metric's notation.
  std::string Format(double value) const;
  // Returns a difference with its sign: "+0.0312". Shares differ by points: "-12.5 pts".
  std::string FormatDifference(double difference) const;

  // The built-in metrics, which follow from the models' scores and from the answers' tokens.
  static const Metric kPerplexity;
  static const Metric kKl;
  static const Metric kKlP90;
  static const Metric kKlP95;
  static const Metric kKlP99;
  static const Metric kJsd;
  static const Metric kTop1;
  static const Metric kCrossPerplexity;
  static const Metric kCrossPerplexityNoPrompt;
  static const Metric kLength;
  static const Metric kStopRate;
  static const Metric kEmptyRate;
  static const Metric kDiversity2;
  static const Metric kDiversity3;
  static const Metric kDiversity4;
  static const Metric kAccuracy;
  static const Metric kAccuracyNormalized;
  static const Metric kTaskAccuracy;
  static const Metric kMeanScore;
  static const Metric kTaskLength;
  static const Metric kTaskStopRate;
};

inline constexpr Metric Metric::kPerplexity{SourceKind::kText, "perplexity", "Perplexity",
                                            Notation::kFourDigits};
inline constexpr Metric Metric::kKl{SourceKind::kText, "kl", "KL", Notation::kThreeDigits};
inline constexpr Metric Metric::kKlP90{SourceKind::kText, "kl_p90", "KL p90",
                                       Notation::kThreeDigits};
inline constexpr Metric Metric::kKlP95{SourceKind::kText, "kl_p95", "KL p95",
                                       Notation::kThreeDigits};
inline constexpr Metric Metric::kKlP99{SourceKind::kText, "kl_p99", "KL p99",
                                       Notation::kThreeDigits};
inline constexpr Metric Metric::kJsd{SourceKind::kText, "jsd", "JSD", Notation::kThreeDigits};
inline constexpr Metric Metric::kTop1{SourceKind::kText, "top1", "Top-1 agreement",
                                      Notation::kPercent};
inline constexpr Metric Metric::kCrossPerplexity{SourceKind::kPrompts, "median_cross_perplexity",
                                                 "Median cross perplexity", Notation::kThreeDigits};
inline constexpr Metric Metric::kCrossPerplexityNoPrompt{
    SourceKind::kPrompts, "median_cross_perplexity_no_prompt", "Median, no prompt",
    Notation::kThreeDigits};
inline constexpr Metric Metric::kLength{SourceKind::kPrompts, "mean_length", "Mean length",
                                        Notation::kTenths};
inline constexpr Metric Metric::kStopRate{SourceKind::kPrompts, "stop_rate", "Stop rate",
                                          Notation::kRate};
inline constexpr Metric Metric::kEmptyRate{SourceKind::kPrompts, "empty_rate", "Empty rate",
                                           Notation::kRate};
inline constexpr Metric Metric::kDiversity2{SourceKind::kPrompts, "diversity_2", "Distinct 2-grams",
                                            Notation::kThousandths};
inline constexpr Metric Metric::kDiversity3{SourceKind::kPrompts, "diversity_3", "Distinct 3-grams",
                                            Notation::kThousandths};
inline constexpr Metric Metric::kDiversity4{SourceKind::kPrompts, "diversity_4", "Distinct 4-grams",
                                            Notation::kThousandths};
inline constexpr Metric Metric::kAccuracy{SourceKind::kChoices, "accuracy", "Accuracy",
                                          Notation::kPercent};
inline constexpr Metric Metric::kAccuracyNormalized{SourceKind::kChoices, "accuracy_normalized",
                                                    "Normalised accuracy", Notation::kPercent};
inline constexpr Metric Metric::kTaskAccuracy{SourceKind::kTasks, "task_accuracy", "Accuracy",
                                              Notation::kPercent};
inline constexpr Metric Metric::kMeanScore{SourceKind::kTasks, "mean_score", "Mean score",
                                           Notation::kThreeDigits};
inline constexpr Metric Metric::kTaskLength{SourceKind::kTasks, "task_length", "Mean length",
                                            Notation::kTenths};
inline constexpr Metric Metric::kTaskStopRate{SourceKind::kTasks, "task_stop_rate", "Stop rate",
                                              Notation::kRate};

// Returns the metrics of a source, in the order of the tables. They must not outlive the results.
std::vector<Metric> MetricsOf(const SourceResult& source, const Results& results);
// Returns whether the metric is a median over the answers to a source of prompts.
bool IsMedian(const Metric& metric, const Results& results);

// Returns the answer's value as the files hold it: true or false for a rate, a number, or null.
Json ValueOf(const RegisteredMetric& metric, const CompletionResult& answer);
// Returns whether the metric measures a fault, such as looping, and this answer has that fault.
bool HasFault(const RegisteredMetric& metric, const CompletionResult& answer);

// Returns the metric that ranks variants on a source: KL for text, the accuracy or mean score for
// tasks, and normalised accuracy for choices, or plain accuracy if the source's benchmark is
// published with that alone.
Metric RankingMetric(const SourceResult& source);
// Returns a ranking metric's name within a sentence: "KL", "normalised accuracy".
std::string MetricName(const Metric& metric);

// Returns "Text: wiki", "Prompts: chat", "Tasks: sums" or "Multiple choice: arc".
std::string SourceTitle(const SourceResult& source);

// Returns a share of the experts as "25%" or "12.5%".
std::string FormatRatio(double ratio);

}  // namespace winnow
