#include "text/listed_choices.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_join.h>

#include "text/chat/chat.h"

namespace winnow {
namespace {

constexpr size_t kLetters = 26;

std::string Letter(size_t index) { return {static_cast<char>('A' + index)}; }

// Empty unless it is a list of texts and numbers.
std::vector<std::string> ChoiceTexts(const Json& list) {
  std::vector<std::string> texts;
  if (!list.is_array()) return texts;
  for (const Json& item : list) {
    if (!item.is_string() && !item.is_number()) return {};
    texts.push_back(item.is_string() ? item.get<std::string>() : DumpLine(item));
  }
  return texts;
}

}  // namespace

std::optional<ListedChoices> ListedChoices::Of(const Json& row) {
  ListedChoices listed;
  const char* field = Has(row, "choices") ? "choices" : "options";
  Json given = Member(row, field);
  listed.fields_ = {field};
  if (given.is_null()) {
    listed.fields_.clear();
    for (const std::string& column : kChoiceColumns) {
      if (Has(row, "A") && Has(row, "B") && Has(row, column))
        given[listed.fields_.emplace_back(column)] = row[column];
    }
  }
  if (given.is_array()) {
    listed.texts_ = ChoiceTexts(given);
    for (size_t i = 0; i < std::min(given.size(), kLetters); ++i)
      listed.labels_.push_back(Letter(i));
  } else if (given.contains("text")) {
    listed.texts_ = ChoiceTexts(given["text"]);
    listed.labels_ = ChoiceTexts(Member(given, "label"));
  } else if (given.is_object()) {
    Json texts = Json::array();
    for (const auto& entry : given.items()) {
      if (entry.value().is_null() || IsEmptyText(entry.value())) continue;
      listed.labels_.push_back(entry.key());
      texts.push_back(entry.value());
    }
    listed.texts_ = ChoiceTexts(texts);
  }
  if (listed.texts_.size() < 2 || listed.texts_.size() != listed.labels_.size())
    return std::nullopt;
  return listed;
}

std::string ListedChoices::Lines() const {
  std::vector<std::string> lines;
  lines.reserve(texts_.size());
  for (size_t i = 0; i < texts_.size(); ++i) lines.push_back(Line(i));
  return absl::StrJoin(lines, "\n");
}

std::optional<std::string> ListedChoices::LineOf(const Json& answer) const {
  std::vector<std::string> indices;
  indices.reserve(texts_.size());
  for (size_t i = 0; i < texts_.size(); ++i) indices.push_back(std::to_string(i));
  const std::string name = answer.is_string() ? answer.get<std::string>() : DumpLine(answer);
  const auto place_in = [&](const std::vector<std::string>& names) -> size_t {
    return std::ranges::find(names, name) - names.begin();
  };
  const size_t none = texts_.size();
  const size_t by_index = place_in(indices);
  const size_t by_text = place_in(texts_);
  if (const size_t by_label = place_in(labels_); by_label != none) return Line(by_label);
  // A table spells numbers as text, so there a digit may be an index as well as a choice.
  if (answer.is_string() && by_index != none && by_text != none && by_index != by_text)
    return std::nullopt;
  if (by_index != none) return Line(by_index);
  if (by_text != none) return Line(by_text);
  return std::nullopt;
}

}  // namespace winnow
