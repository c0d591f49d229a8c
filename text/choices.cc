#include "text/choices.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "text/benchmarks.h"
#include "text/draw.h"
#include "text/field_template.h"
#include "text/listed_choices.h"
#include "text/row_shapes.h"

namespace winnow {
namespace {

using Names = std::vector<std::string>;

const Names kQuestionFields = {"question", "query", "ctx", "context", "prompt", "passage"};
const Names kChoicesFields = {"choices", "endings", "options"};
const Names kAnswerFields = {"answer", "answerKey", "label", "gold"};

// Those of the names that the row has.
Names FieldsOf(const Json& row, Names names) {
  std::erase_if(names, [&](const std::string& name) { return Member(row, name).is_null(); });
  return names;
}

bool NamesAny(const DataSpec& spec, const Names& fields) {
  return std::any_of(fields.begin(), fields.end(),
                     [&](const std::string& name) { return spec.fields.contains(name); });
}

// Drops the fields that would compete with one that the user names.
Json OnlyNamed(Json row, const DataSpec& spec, const Names& rivals) {
  if (!NamesAny(spec, rivals)) return row;
  for (const std::string& name : rivals) {
    if (!spec.fields.contains(name)) row.erase(name);
  }
  return row;
}

std::string FieldOf(const Json& row, const Names& names) {
  const Names found = FieldsOf(row, names);
  if (!found.empty()) return found[0];
  throw InputError("a row needs one of '", absl::StrJoin(names, "', '"), "'; found ", Excerpt(row));
}

// The ways in which text can name a choice. One must fit every row of a file.
constexpr std::array<const char*, 4> kReadings = {"label", "text", "letter", "index"};
using Readings = std::array<std::optional<std::vector<int>>, kReadings.size()>;

// Numbers are indices; or a mask, where each choice has a 0 or a 1.
std::vector<int> RightByNumber(const Json& answer, int count) {
  std::vector<int> numbers = answer.is_array() ? As<std::vector<int>>(answer, "answer")
                                               : std::vector{As<int>(answer, "answer")};
  const auto is_bit = [](int number) { return number == 0 || number == 1; };
  if (std::ssize(numbers) == count && std::all_of(numbers.begin(), numbers.end(), is_bit)) {
    const std::vector<int> mask = std::exchange(numbers, {});
    for (int i = 0; i < count; ++i) {
      if (mask[i] == 1) numbers.push_back(i);
    }
  }
  if (numbers.empty())
    throw InputError("the answer ", Excerpt(answer), " marks no choice as right");
  for (const int index : numbers) {
    if (index < 0 || index >= count) {
      throw InputError("the answer is ", index, ", and the choices count from 0 to ", count - 1);
    }
  }
  return numbers;
}

Readings RightByName(const std::string& answer, const Names& choices, const Names& labels) {
  std::array<Names, kReadings.size()> names = {labels, choices};
  for (size_t i = 0; i < choices.size() && labels.empty(); ++i) {
    if (i < 26) names[2].emplace_back(1, static_cast<char>('A' + i));
    names[3].push_back(std::to_string(i));
  }
  Readings readings;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto found = std::find(names[i].begin(), names[i].end(), answer);
    if (found != names[i].end()) readings[i] = {static_cast<int>(found - names[i].begin())};
  }
  return readings;
}

void ReadQuestion(const Json& row, const std::string& field_template, ChoiceItem& item) {
  if (field_template.empty()) {
    const Names found = FieldsOf(row, kQuestionFields);
    if (found.size() != 1) {
      throw InputError(found.empty() ? "a row has no 'question'"
                                     : "a row has '" + absl::StrJoin(found, "' and '") + "'",
                       ", so give the source a 'template' that says what to ask; found ",
                       Excerpt(row));
    }
    item.context = item.question = Get<std::string>(row, found[0]);
    return;
  }
  item.context = FillTemplate(field_template, [&](const std::string& field) {
    auto text = Get<std::string>(row, field);
    if (text.size() > item.question.size()) item.question = text;
    return text;
  });
}

// Returns their labels, if they have any.
Names ReadChoices(const Json& row, ChoiceItem& item) {
  Names labels;
  if (FieldsOf(row, kChoicesFields).empty()) {
    for (const std::string& letter : FieldsOf(row, kChoiceColumns)) {
      if (IsEmptyText(row[letter])) continue;  // this item has fewer choices than others
      item.choices.push_back(Get<std::string>(row, labels.emplace_back(letter)));
    }
    if (labels.size() > 1) return labels;
  }
  labels.clear();
  const std::string field = FieldOf(row, kChoicesFields);
  const Json& choices = row[field];
  AtPlace(field, [&] {
    if (!choices.is_object()) {
      item.choices = Get<Names>(row, field);
    } else if (choices.contains("text")) {
      item.choices = Get<Names>(choices, "text");
      labels = Get<Names>(choices, "label");
    } else {
      for (const auto& entry : choices.items()) {
        item.choices.push_back(As<std::string>(entry.value(), labels.emplace_back(entry.key())));
      }
    }
    if (choices.is_object() && labels.size() != item.choices.size()) {
      throw InputError("has ", labels.size(), " labels for ", item.choices.size(), " texts");
    }
    if (item.choices.size() < 2)
      throw InputError("needs two or more, and has ", item.choices.size());
  });
  return labels;
}

Readings ReadAnswer(const Json& row, const Names& choices, const Names& labels) {
  const Names given = FieldsOf(row, kAnswerFields);
  if (given.empty()) {
    RefuseUnlabelled(absl::StrCat("the row ", Excerpt(row), " has none of '",
                                  absl::StrJoin(kAnswerFields, "', '"), "'"));
  }
  const std::string& field = given[0];
  const Json& answer = row[field];
  const std::string spelled = answer.is_string() ? answer.get<std::string>() : DumpLine(answer);
  const auto is_among = [&](const Names& names) {
    return std::find(names.begin(), names.end(), spelled) != names.end();
  };
  if (!is_among(choices) && !is_among(labels)) RequireLabel(row, field);
  if (answer.is_string() || (field == "answerKey" && !labels.empty())) {
    return RightByName(spelled, choices, labels);
  }
  Readings readings;
  readings.fill(RightByNumber(answer, static_cast<int>(choices.size())));
  return readings;
}

Fields FieldsToRead(const std::string& field_template) {
  Fields fields{.text = kQuestionFields, .values = kChoicesFields};
  // In a table, an answer such as 4 may be a choice's text.
  for (const Names* names : {&kAnswerFields, &kChoiceColumns}) {
    for (const std::string& name : *names) {
      (name == "gold" ? fields.values : fields.text).push_back(name);
    }
  }
  AddBenchmarkFields(fields);
  FillTemplate(field_template,
               [&](const std::string& name) { return fields.text.emplace_back(name); });
  return fields;
}

struct Candidate {
  ChoiceItem item;  // as yet without its right choices
  Readings answer;
  std::string given;  // the answer, as the row has it
};

// Each of these two starts with the row at which `records` stands.
std::vector<ChoiceItem> ReadPlainItems(Records& records, const DataSpec& spec,
                                       const std::string& field_template,
                                       const Selection& selection) {
  const auto convert = [&](const Record& record) {
    ChoiceItem item{.line = record.number, .place = record.place};
    ReadQuestion(field_template.empty() ? OnlyNamed(record.row, spec, kQuestionFields) : record.row,
                 field_template, item);
    const Names labels = ReadChoices(OnlyNamed(record.row, spec, kChoicesFields), item);
    const Json row = OnlyNamed(record.row, spec, kAnswerFields);
    Readings readings = ReadAnswer(row, item.choices, labels);
    return Candidate{item, std::move(readings), Excerpt(row[FieldOf(row, kAnswerFields)])};
  };
  Draw<Candidate> draw(selection, convert);
  // The readings that fit every row so far, drawn or not.
  std::vector<size_t> fitting = {0, 1, 2, 3};
  do {
    const Record record = records.Read();
    const Candidate one = AtPlace(record.place, [&] { return convert(record); });
    const std::string before = fitting.size() == 1 ? kReadings.at(fitting[0]) : "";
    std::erase_if(fitting, [&](size_t reading) { return !one.answer.at(reading); });
    if (fitting.empty()) {
      throw InputError(record.place, ": the answer ", one.given, " names none of the ",
                       one.item.choices.size(), " choices",
                       before.empty() ? " by its label, its text, a capital letter or an index"
                                      : " by its " + before + ", as those before it do");
    }
    draw.Offer(records);
  } while (records.Next());
  if (fitting[0] == 0) fitting.resize(1);  // labels are there to be named
  std::vector<ChoiceItem> items;
  for (auto& [item, answer, given] : std::move(draw).InStreamOrder()) {
    item.right = *answer.at(fitting[0]);
    for (const size_t other : fitting) {
      if (answer.at(other) == item.right) continue;
      throw InputError(
          item.place, ": the answer may be a choice's ", kReadings.at(fitting[0]), " or its ",
          kReadings.at(other),
          "; give the answers as numbers, from 0, which in a table is the field 'gold'");
    }
    items.push_back(std::move(item));
  }
  return items;
}

std::vector<ChoiceItem> ReadBenchmarkItems(Records& records, const Benchmarks& benchmarks,
                                           const std::string& field_template,
                                           const Selection& selection) {
  const auto convert = [&](const Record& record) {
    std::vector<ChoiceItem> items;
    for (const Benchmark* benchmark : benchmarks) {
      ChoiceItem item{.line = record.number, .place = record.place, .benchmark = benchmark->name};
      AtPlace(absl::StrCat("read as ", benchmark->title), [&] {
        benchmark->read(record.row, item);
        if (field_template.empty()) benchmark->pose(record.row, item);
      });
      if (!field_template.empty()) ReadQuestion(record.row, field_template, item);
      items.push_back(std::move(item));
    }
    return items;
  };
  Draw<std::vector<ChoiceItem>> draw(selection, convert);
  do {
    draw.Offer(records);
  } while (records.Next());
  std::vector<ChoiceItem> all;
  for (std::vector<ChoiceItem>& items : std::move(draw).InStreamOrder()) {
    std::move(items.begin(), items.end(), std::back_inserter(all));
  }
  return all;
}

// Whether the user has said what to ask, of rows that can be read as plain items.
bool HasOwnForm(const Json& row, const DataSpec& spec, const std::string& field_template) {
  const bool has_choices =
      !FieldsOf(row, kChoicesFields).empty() || !FieldsOf(row, kChoiceColumns).empty();
  return has_choices && (!field_template.empty() || NamesAny(spec, kQuestionFields) ||
                         NamesAny(spec, kChoicesFields) || NamesAny(spec, kAnswerFields));
}

}  // namespace

std::vector<ChoiceItem> ReadChoiceItems(const DataSpec& spec, const std::string& field_template,
                                        const Selection& selection, const std::string& benchmark) {
  bool is_mmlu_table = false;
  Fields fields = FieldsToRead(field_template);
  fields.without_header = [&](const Names& cells) {
    Names columns = ColumnsOfMmluTable(cells);
    is_mmlu_table = !columns.empty();
    return columns;
  };
  Records records(spec, fields);
  records.Next();  // throws if there is no row

  Benchmarks benchmarks;
  if (benchmark == kAnyBenchmark) {
    const Json first = records.Read().row;
    if (!HasOwnForm(first, spec, field_template)) {
      benchmarks = is_mmlu_table ? Benchmarks{&FindBenchmark("mmlu")} : BenchmarksOf(first);
    }
  } else if (benchmark != kNoBenchmark) {
    benchmarks = {&FindBenchmark(benchmark)};
  }
  return benchmarks.empty() ? ReadPlainItems(records, spec, field_template, selection)
                            : ReadBenchmarkItems(records, benchmarks, field_template, selection);
}

}  // namespace winnow
