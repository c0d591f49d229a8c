#include "eval/multiple_choice.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "distributed/ranks.h"
#include "eval/endings.h"
#include "text/jinja/unicode.h"

namespace winnow {
namespace {

// A row for each choice.
std::vector<Row> EncodeItem(const ChoiceItem& item, const std::string& delimiter, Codec& codec) {
  if (!item.continuation) {
    std::vector<std::string> endings;
    for (const std::string& choice : item.choices) endings.push_back(delimiter + choice);
    return EncodeEndings(item.context, endings, /*add_special_tokens=*/true, codec);
  }
  std::vector<Row> rows;
  for (const std::string& context : item.choices) {
    rows.push_back(EncodeEndings(context, {delimiter + *item.continuation},
                                 /*add_special_tokens=*/true, codec)[0]);
  }
  return rows;
}

bool IsRight(const ChoiceItem& item, int64_t choice) {
  return std::find(item.right.begin(), item.right.end(), choice) != item.right.end();
}

// The right choices' share of the probability of all the choices.
double ProbabilityOfRight(const ChoiceItem& item, const std::vector<double>& log_likelihoods) {
  const double highest = *std::max_element(log_likelihoods.begin(), log_likelihoods.end());
  double right = 0;
  double all = 0;
  for (int64_t i = 0; i < std::ssize(log_likelihoods); ++i) {
    const double weight = std::exp(log_likelihoods[i] - highest);
    all += weight;
    if (IsRight(item, i)) right += weight;
  }
  return right / all;
}

}  // namespace

std::vector<Row> EncodeChoices(const std::vector<ChoiceItem>& items, const std::string& delimiter,
                               const Path& path, Codec& codec, const ModelConfig& config) {
  std::vector<Row> rows;
  int64_t cut = 0;
  for (const ChoiceItem& item : items) {
    AtPlace(item.place, [&] {
      for (Row& row : EncodeItem(item, delimiter, codec)) {
        const int64_t excess = std::max<int64_t>(0, std::ssize(row.ids) - 1 - config.context);
        if (excess >= row.prompt_length) {
          throw InputError("a choice has ", std::ssize(row.ids) - row.prompt_length,
                           " tokens, and the model has a context of ", config.context);
        }
        cut += excess > 0 ? 1 : 0;
        row.ids.erase(row.ids.begin(), row.ids.begin() + excess);
        row.prompt_length -= excess;
        rows.push_back(std::move(row));
      }
    });
  }
  if (cut > 0) {
    Warn(Concat(path, ": ", cut, " of ", rows.size(), " choices lose the start of their question, ",
                "to fit a context of ", config.context));
  }
  return rows;
}

void WriteChoiceScores(const Path& path, const std::vector<ChoiceItem>& items,
                       const std::vector<Row>& rows, Decoder& decoder, const std::string& label,
                       const Savepoint& savepoint) {
  const auto scores =
      ToVector<double>(ScoreEndings(decoder, rows, label, savepoint).log_likelihoods);
  if (!IsLead()) return;
  AtomicFile file(path);
  size_t next = 0;
  for (const ChoiceItem& item : items) {
    std::vector<double> plain;
    std::vector<double> normalized;
    for (const std::string& choice : item.choices) {
      plain.push_back(scores.at(next++));
      normalized.push_back(plain.back() / static_cast<double>(jinja::CountCodePoints(choice)));
    }
    Json record = {{"line", item.line}, {"log_likelihoods", plain}};
    for (const auto& [suffix, values] : {std::pair{"", &plain}, {"_normalized", &normalized}}) {
      const auto chosen = std::max_element(values->begin(), values->end()) - values->begin();
      record[absl::StrCat("chosen", suffix)] = chosen;
      record[absl::StrCat("correct", suffix)] = IsRight(item, chosen);
    }
    if (item.by_probability) record["right_probability"] = ProbabilityOfRight(item, plain);
    file.Write(DumpLine(record) + "\n");
  }
  file.Commit();
}

}  // namespace winnow
