#include "text/row_shapes.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "text/chat/tools.h"
#include "text/listed_choices.h"
#include "text/row_fields.h"

namespace winnow {
namespace {

bool IsListOfTurns(const Json& value) {
  const auto is_turn = [](const Json& turn) {
    return turn.is_object() && ((turn.contains("role") && turn.size() > 1) ||
                                (turn.contains("from") && turn.contains("value")));
  };
  return value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_turn);
}

// A table spells a list of turns in JSON, in a column that may as well hold text.
void DecodeTurns(Json& row, const std::string& field) {
  const Json& cell = Member(row, field);
  if (!cell.is_string() || !cell.get_ref<const std::string&>().starts_with('[')) return;
  if (Json turns = ValueOfText(cell); IsListOfTurns(turns)) row[field] = std::move(turns);
}

// Alpaca's earlier exchanges: [[request, reply], ...].
bool IsHistory(const Json& value) {
  const auto is_pair = [](const Json& pair) {
    return pair.is_array() && pair.size() == 2 && pair[0].is_string() && pair[1].is_string();
  };
  return value.is_array() && std::all_of(value.begin(), value.end(), is_pair);
}

Json Turn(const char* role, const Json& content) { return {{"role", role}, {"content", content}}; }

bool EndsWithAnswer(const Json& turns) {
  return !turns.empty() && turns.back()["role"] == "assistant";
}

class Shaper {
 public:
  Shaper(Json row, const DataSpec& spec, const Shaping& shaping)
      : row_(std::move(row)), spec_(spec), shaping_(shaping) {
    DropRivals(row_, spec.fields, shaping.as_prompt);
    for (const char* field : {"prompt", "completion", "output", "response"})
      DecodeTurns(row_, field);
    if (FirstOf(row_, kRequests).empty()) DecodeTurns(row_, "input");
  }

  PlainRow Shape() && {
    if (Has(row_, "prompt_ids") || Has(row_, "input_ids")) return {std::move(row_)};
    if (Has(row_, "messages")) {
      FromChat("messages");
    } else if (Has(row_, "text") && !shaping_.as_prompt && !HasCompletion()) {
      return {std::move(row_)};
    } else if (const std::string chat = ChatField(); !chat.empty()) {
      FromChat(chat);
    } else if (const std::string request = RequestField(); !request.empty()) {
      FromRequest(request);
    } else if (!shaping_.as_prompt && row_.contains("text") && !Has(row_, "text") &&
               !Has(row_, "prompt")) {
      row_["text"] = "";  // a missing value in a column of texts
    }
    return {std::move(row_), std::move(sources_)};
  }

 private:
  const Json& Take(const std::string& field) {
    sources_.insert(field);
    return Member(row_, field);
  }

  bool HasCompletion() const { return !FirstOf(row_, {"completion", "completion_ids"}).empty(); }
  bool WantsReply() const { return !shaping_.as_prompt && !HasCompletion(); }

  // The field that holds a list of turns, or an empty name.
  std::string ChatField() const {
    for (const char* field : {"conversations", "conversation", "prompt"}) {
      if (Member(row_, field).is_array()) return field;
    }
    if (IsListOfTurns(Member(row_, "input")) && FirstOf(row_, kRequests).empty()) return "input";
    return FirstOf(row_, {"conversations"});
  }

  // A bare 'prompt' is text to be continued, and only one with a 'response' is put to a chat model.
  std::string RequestField() const {
    if (!Has(row_, "prompt")) return FirstOf(row_, {"instruction", "question"});
    const bool replied = row_.contains("response") || spec_.fields.contains("output") ||
                         spec_.fields.contains("answer");
    return replied && !HasCompletion() ? "prompt" : "";
  }

  void AddTurns(const std::string& field, Json& turns) {
    for (Json& turn : CanonicalTurns(Take(field), field)) turns.push_back(std::move(turn));
  }

  std::string TextOfReply(const std::string& field) {
    const Json& given = Take(field);
    return given.is_number() || given.is_boolean() ? DumpLine(given)
                                                   : As<std::string>(given, field);
  }

  // The first of the row's replies that there is, as turns.
  void AddReply(const FieldNames& replies, Json& turns,
                const std::optional<ListedChoices>& choices = {}) {
    const std::string field = FirstOf(row_, replies);
    if (field.empty()) return;
    if (IsListOfTurns(row_[field])) return AddTurns(field, turns);
    const auto chosen = choices ? choices->LineOf(Take(field)) : std::nullopt;
    Json turn = Turn("assistant", chosen ? *chosen : TextOfReply(field));
    for (const std::string& name : kThoughts) {
      const Json& thought = Member(row_, name);
      if (shaping_.has_chat_template && thought.is_string() && !IsSetting(thought))
        turn[name] = Take(name);
    }
    turn = CanonicalTurns(Json::array({turn}), field)[0];
    if (!IsEmptyText(turn["content"]) || Has(turn, "reasoning")) turns.push_back(std::move(turn));
  }

  void SetChat(Json turns) {
    const std::string field =
        IsEmptyText(Member(row_, "system")) || !Has(row_, "system") ? "system_prompt" : "system";
    const Json& system = Member(row_, field);
    if ((system.is_string() || system.is_array()) && !turns.empty() &&
        turns[0]["role"] != "system") {
      const std::string text = TextOf(Take(field), field);
      if (!text.empty()) turns.insert(turns.begin(), Turn("system", text));
    }
    row_["messages"] = std::move(turns);
    row_["tools"] = CanonicalTools(Take("tools"), "tools");
  }

  void FromChat(const std::string& field) {
    Json turns = Json::array();
    AddTurns(field, turns);
    const bool answered = EndsWithAnswer(turns);
    const Json& completion = Member(row_, "completion");
    // Beside a whole chat, some data sets repeat its last turn.
    if (completion.is_array() && (field == "prompt" || !answered)) AddTurns("completion", turns);
    if (completion.is_array() || (answered && !shaping_.as_prompt && IsEmptyText(completion)))
      row_.erase("completion");
    if (WantsReply() && !turns.empty() && !EndsWithAnswer(turns)) {
      // An 'answer' of another type is a grader's, and is counted as unused.
      FieldNames replies = {"response", "output", "answer"};
      std::erase_if(replies, [&](const std::string& name) {
        return Member(row_, name).is_structured() && !IsListOfTurns(row_[name]);
      });
      AddReply(replies, turns);
    }
    SetChat(std::move(turns));
    if (!Has(row_, "tools") && Member(row_, "functions").is_array())
      row_["tools"] = CanonicalTools(Take("functions"), "functions");
  }

  void FromRequest(const std::string& field) {
    auto request = As<std::string>(Take(field), field);
    for (const char* name : {"input", "context"}) {
      if (!Member(row_, name).is_string()) continue;
      const std::string text = Take(name);
      // Some data sets repeat the request in another column.
      if (!absl::StripAsciiWhitespace(text).empty() && row_[field] != text)
        request += "\n\n" + text;
    }
    const std::optional<ListedChoices> choices = ListedChoices::Of(row_);
    if (choices) {
      request += "\n" + choices->Lines();
      sources_.insert(choices->fields().begin(), choices->fields().end());
    }
    Json turns = Json::array();
    if (shaping_.has_chat_template && IsHistory(Member(row_, "history"))) {
      for (const Json& pair : Take("history")) {
        turns.insert(turns.end(), {Turn("user", pair[0]), Turn("assistant", pair[1])});
      }
    }
    turns.push_back(Turn("user", request));
    if (WantsReply()) {
      AddReply(field == "prompt"     ? FieldNames{"response", "output", "answer", "answerKey"}
               : field == "question" ? FieldNames{"answer", "response", "output", "answerKey"}
                                     : FieldNames{"output", "response", "answer", "answerKey"},
               turns, choices);
    }
    if (shaping_.has_chat_template) return SetChat(std::move(turns));
    row_["prompt"] = request;
    for (size_t i = 1; i < turns.size(); ++i)
      request += "\n\n" + TextOf(turns[i]["content"], field);
    row_["text"] = request;
  }

  Json row_;
  const DataSpec& spec_;
  Shaping shaping_;
  std::set<std::string> sources_;
};

}  // namespace

Fields ShapeFields() {
  return {.text = {"text", "prompt", "completion", "instruction", "input", "output", "response",
                   "question", "answer", "answerKey", "context", "system", "system_prompt",
                   "reasoning", "reasoning_content", "thinking"},
          .values = {"messages", "conversations", "conversation", "history", "tools", "functions",
                     "choices", "options", "chat_template_kwargs", "input_ids", "attention_mask",
                     "prompt_ids", "completion_ids"},
          .minor = kChoiceColumns};
}

PlainRow InPlainShape(Json row, const DataSpec& spec, const Shaping& shaping) {
  return Shaper(std::move(row), spec, shaping).Shape();
}

}  // namespace winnow
