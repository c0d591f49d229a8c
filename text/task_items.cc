#include "text/task_items.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "text/draw.h"
#include "text/field_template.h"
#include "text/listed_choices.h"
#include "text/pattern.h"
#include "text/row_fields.h"
#include "text/row_shapes.h"

namespace winnow {
namespace {

Fields TaskFields(const std::string& field_template) {
  Fields fields = ShapeFields();
  fields.text.insert(fields.text.end(), kIds.begin(), kIds.end());
  fields.text.insert(fields.text.end(), kReferences.begin(), kReferences.end());
  FillTemplate(field_template, [&](const std::string& name) {
    if (std::ranges::count(fields.text, name) + std::ranges::count(fields.values, name) == 0)
      fields.text.push_back(name);
    return name;
  });
  return fields;
}

std::string TextOfValue(const Json& value) {
  if (value.is_number_float()) {
    std::array<char, 400> digits{};  // the longest double without an exponent fits
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value.get<double>(),
                                         std::chars_format::fixed)
                               .ptr};
  }
  return value.is_string() ? value.get<std::string>() : ToJsonText(value);
}

std::string ContentsOf(const Json& turns) {
  std::string text;
  for (const Json& turn : turns) text = JoinParagraphs(text, turn["content"]);
  return text;
}

Json AsChat(const std::string& text) {
  return {{"messages", Json::array({{{"role", "user"}, {"content", text}}})}};
}

// Returns the fields of `plain` that make its prompt.
Json RequestOf(const Json& plain) {
  for (const char* field : {"prompt_ids", "input_ids"}) {
    if (Has(plain, field)) return {{"prompt_ids", plain[field]}};
  }
  if (Has(plain, "messages")) {
    Json request = {{"messages", plain["messages"]}};
    Json& turns = request["messages"];
    if (!turns.empty() && turns.back()["role"] == "assistant") turns.erase(turns.size() - 1);
    for (const char* field : {"tools", "chat_template_kwargs"}) {
      if (Has(plain, field)) request[field] = plain[field];
    }
    return request;
  }
  if (const std::string field = FirstOf(plain, {"prompt", "text"}); !field.empty())
    return {{"prompt", Get<std::string>(plain, field)}};
  throw InputError(
      "a task needs 'question', 'instruction', 'prompt' or 'messages'; name another column with "
      "'fields', as in {question: problem}, or give a 'template'");
}

TaskItem ItemOf(const Record& record, const DataSpec& spec, const TaskFormat& format) {
  const Json& row = record.row;
  const Json plain = InPlainShape(row, spec, {.as_prompt = true}).row;
  const std::string id = FirstOf(row, kIds);
  TaskItem item{
      id.empty() || IsEmptyText(row[id]) ? Json() : row[id], ReferenceOf(plain), {}, record.place};
  if (const std::optional<ListedChoices> choices = ListedChoices::Of(row);
      choices && !item.reference.is_null()) {
    if (const std::optional<std::string> line = choices->LineOf(item.reference)) {
      const std::string label = line->substr(0, line->find('.'));
      item.reference = Json::array({label, label + ".", *line});
    }
  }
  const auto field = [&](const std::string& name) {
    if (!Has(row, name)) throw InputError("'", name, "' is missing, and the template needs it");
    return TextOfValue(row[name]);
  };
  item.request = format.field_template.empty()
                     ? RequestOf(plain)
                     : Json{{"prompt", FillTemplate(format.field_template, field)}};
  if (Has(item.request, "prompt_ids")) {
    if (format.shots > 0) throw InputError("examples cannot be put before a row of token ids");
    return item;
  }
  const bool is_chat = Has(item.request, "messages");
  item.text = is_chat ? ContentsOf(item.request["messages"]) : TextOfValue(item.request["prompt"]);
  if (item.text.empty()) throw InputError("the request is empty");
  if (format.chat == !is_chat)
    item.request = is_chat ? Json{{"prompt", item.text}} : AsChat(item.text);
  return item;
}

// Reads the next `format.shots` rows.
std::vector<TaskItem> TakeExamples(Records& records, const DataSpec& spec,
                                   const TaskFormat& format) {
  std::vector<TaskItem> examples;
  while (std::ssize(examples) < format.shots) {
    if (!records.Next()) {
      throw InputError(spec, ": has only ", examples.size(), " rows for ", format.shots,
                       " examples");
    }
    const Record record = records.Read();
    examples.push_back(AtPlace(record.place, [&] { return ItemOf(record, spec, format); }));
    if (examples.back().reference.is_null())
      throw InputError(record.place, ": an example needs its answer");
  }
  return examples;
}

// Rows without an id are known by their line, or by their file and line if lines repeat. A bare
// number could be mistaken for another tool's, which may count from 0.
void SettleIds(std::vector<TaskItem>& items, const std::vector<int64_t>& lines) {
  const bool lines_differ = std::set(lines.begin(), lines.end()).size() == lines.size();
  std::map<std::string, std::string> places;
  for (size_t i = 0; i < items.size(); ++i) {
    TaskItem& item = items[i];
    if (item.id.is_null())
      item.id = lines_differ ? Concat("row-", lines[i]) : Path(item.place).filename().string();
    if (const auto [first, added] = places.emplace(IdText(item.id), item.place); !added) {
      throw InputError(item.place, ": has the id ", Excerpt(item.id), ", as ", first->second,
                       " has; name a column of distinct ids with 'fields: {id: COLUMN}'");
    }
  }
}

bool IsCalls(const Json& reference) {
  return reference.is_object() ||
         (reference.is_array() && std::ranges::all_of(reference, &Json::is_object));
}

Json AnswerTurn(const TaskItem& example) {
  Json turn = {{"role", "assistant"}, {"content", ""}};
  if (IsCalls(example.reference)) {
    turn["tool_calls"] = example.reference;
  } else {
    turn["content"] = example.References().front();
  }
  return turn;
}

Json WithExamples(const TaskItem& item, const std::vector<TaskItem>& examples, bool has_template) {
  Json request = item.request;
  if (Has(request, "prompt_ids")) return request;
  if (!Has(request, "messages") || !has_template) {
    std::string text;
    for (const TaskItem& example : examples)
      text += Concat(example.text, " ", example.References().front(), "\n\n");
    return {{"prompt", text + item.text}};
  }
  Json earlier = Json::array();
  for (const TaskItem& example : examples) {
    const Json chat = Has(example.request, "messages") ? example.request : AsChat(example.text);
    for (const Json& turn : chat["messages"]) {
      if (turn["role"] != "system") earlier.push_back(turn);
    }
    earlier.push_back(AnswerTurn(example));
  }
  Json& turns = request["messages"];
  const bool has_system = !turns.empty() && turns[0]["role"] == "system";
  turns.insert(turns.begin() + (has_system ? 1 : 0), earlier.begin(), earlier.end());
  return request;
}

}  // namespace

std::string IdText(const Json& id) { return TextOfValue(id); }

std::vector<std::string> TaskItem::References() const {
  if (reference.is_null()) return {};
  if (!reference.is_array() || IsCalls(reference)) return {TextOfValue(reference)};
  std::vector<std::string> texts;
  for (const Json& one : reference) texts.push_back(TextOfValue(one));
  return texts;
}

bool LooksLikeGsm8k(const DataSpec& spec) {
  Records records(spec, TaskFields(""));
  records.Next();
  const Json row = records.Read().row;
  const Json& answer = Member(row, "answer");
  static const Pattern kEnding = Pattern::Python(R"(#### -?[0-9.,]+\s*$)");
  return Has(row, "question") && answer.is_string() &&
         !kEnding.FindAll(answer.get_ref<const std::string&>()).empty();
}

TaskSet ReadTasks(const DataSpec& spec, const TaskFormat& format, const Selection& selection) {
  const Fields fields = TaskFields(format.field_template);
  TaskSet tasks;
  Records records(spec, fields);
  if (format.examples.empty()) {
    tasks.examples = TakeExamples(records, spec, format);
  } else {
    Records others(format.examples, fields);
    tasks.examples = TakeExamples(others, format.examples, format);
  }
  Draw<std::pair<TaskItem, int64_t>> draw(selection, [&](const Record& record) {
    return std::pair(ItemOf(record, spec, format), record.number);
  });
  while (records.Next()) draw.Offer(records);
  std::vector<int64_t> lines;
  for (auto& [item, line] : std::move(draw).InStreamOrder()) {
    tasks.items.push_back(std::move(item));
    lines.push_back(line);
  }
  if (tasks.items.empty()) throw InputError(spec, ": has no row besides its examples");
  SettleIds(tasks.items, lines);
  WarnIfFewer(spec, tasks.items.size(), selection.samples);
  return tasks;
}

std::vector<Prompt> EncodeTasks(const TaskSet& tasks, const DataSpec& spec, Codec& codec,
                                int64_t context) {
  const DataSpec plain{.path = spec.path, .template_args = spec.template_args};
  std::vector<Prompt> prompts;
  for (const TaskItem& item : tasks.items) {
    Prompt& prompt = prompts.emplace_back(AtPlace(item.place, [&] {
      return PromptOf(WithExamples(item, tasks.examples, codec.HasChatTemplate()), plain, codec)
          .value();
    }));
    prompt.place = item.place;
    prompt.labels = {{"id", item.id}, {"reference", item.reference}};
  }
  CheckPrompts(prompts, spec, context);
  return prompts;
}

}  // namespace winnow
