#include "text/chat/chat.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "text/chat/tools.h"
#include "text/jinja/template.h"

namespace winnow {
namespace {

// The role of a turn whose text is a call in JSON.
constexpr char kCall[] = "function_call";

const std::map<std::string, std::string> kRoles = {{"system", "system"},
                                                   {"user", "user"},
                                                   {"human", "user"},
                                                   {"assistant", "assistant"},
                                                   {"gpt", "assistant"},
                                                   {"chatgpt", "assistant"},
                                                   {"bard", "assistant"},
                                                   {"bing", "assistant"},
                                                   {"model", "assistant"},
                                                   {"tool", "tool"},
                                                   {"observation", "tool"},
                                                   {"function", "tool"},
                                                   {"function_response", "tool"},
                                                   {"tool_response", "tool"},
                                                   {"function_call", kCall},
                                                   {"tool_call", kCall}};

// Canonical keys, and those that say nothing themselves.
const std::set<std::string> kKnownKeys = {"role", "content",      "reasoning", "tool_calls", "name",
                                          "id",   "tool_call_id", "type",      "channel"};

void Rename(Json& object, const std::string& from, const std::string& to) {
  if (!Has(object, from) || Has(object, to)) return;
  Json value = std::move(object[from]);
  object.erase(from);
  object[to] = std::move(value);
}

// Arrow gives every turn the keys of all the others, as nulls, and does the same within the calls.
// No other writer puts 'tool_calls' in a user's turn.
bool AreTurnsFilledByArrow(const Json& turns) {
  return std::any_of(turns.begin(), turns.end(), [](const Json& turn) {
    return turn.is_object() && turn.contains("tool_calls") && turn["tool_calls"].is_null() &&
           (Member(turn, "role") == "user" || Member(turn, "from") == "human");
  });
}

// Some templates know further roles, such as "developer", so only ShareGPT's must be known.
void SettleRole(Json& turn) {
  const bool is_share_gpt = Has(turn, "from") && !Has(turn, "role");
  if (is_share_gpt) {
    Rename(turn, "from", "role");
    Rename(turn, "value", "content");
  }
  const std::string role = absl::AsciiStrToLower(Get<std::string>(turn, "role"));
  if (kRoles.contains(role)) {
    turn["role"] = kRoles.at(role);
  } else if (is_share_gpt) {
    std::vector<std::string> known;
    known.reserve(kRoles.size());
    for (const auto& entry : kRoles) known.push_back(entry.first);
    throw InputError(UnknownName("speaker", role, known));
  }
}

// What a turn says, gathered from all the places where that may stand.
struct Speech {
  std::string content;
  std::string reasoning;
  Json calls = Json::array();
  Json results = Json::array();  // turns by tools, which some formats put within a user's turn

  // Some writers repeat the reasoning under several names.
  void AddReasoning(const std::string& text) {
    if (text != reasoning) reasoning = JoinParagraphs(reasoning, text);
  }
  void AddCalls(const Json& given) {
    for (Json& call : CanonicalCalls(given)) calls.push_back(std::move(call));
  }
};

std::string TypeOf(const Json& part) {
  return part.is_object() && Member(part, "type").is_string() ? part["type"].get<std::string>()
                                                              : "";
}

// A tool's result may be any JSON, a list too.
std::string TextOfResult(const Json& content) {
  const auto is_part = [](const Json& item) {
    const std::string type = TypeOf(item);
    return type.ends_with("text") || type.starts_with("image");
  };
  const bool is_parts = content.is_array() && !content.empty() &&
                        std::all_of(content.begin(), content.end(), is_part);
  if (content.is_null()) return "";
  return content.is_string() || is_parts ? TextOf(content, "content") : ToJsonText(content);
}

void ReadThought(const Json& part, Speech& speech) {
  for (const char* key : {"thinking", "reasoning", "text", "value", "content", "summary"}) {
    if (Has(part, key)) speech.AddReasoning(TextOf(part[key], key));
  }
}

void ReadPart(const Json& part, Speech& speech) {
  const std::string type = TypeOf(part);
  if (type == "thinking" || type == "reasoning") {
    ReadThought(part, speech);
  } else if (type == "tool_use" || type == "tool_call") {
    speech.AddCalls(part);
  } else if (type == "tool_result") {
    Json result = {{"role", "tool"}, {"content", TextOfResult(Member(part, "content"))}};
    if (Has(part, "tool_use_id")) result["tool_call_id"] = part["tool_use_id"];
    speech.results.push_back(std::move(result));
  } else if (type != "redacted_thinking") {  // which is encrypted
    speech.content += TextOf(Json::array({part}), "content");
  }
}

// Takes the reasoning and the calls out of the turn.
Speech TakeSpeech(Json& turn) {
  Speech speech;
  for (const char* key : kReasoningKeys) {
    // `thinking: true` is a setting.
    if (!Has(turn, key) || turn[key].is_boolean()) continue;
    speech.AddReasoning(TextOf(turn[key], key));
    turn.erase(key);
  }
  // OpenRouter's and LiteLLM's lists, whose encrypted items have no text.
  for (const char* key : {"reasoning_details", "thinking_blocks"}) {
    if (!Member(turn, key).is_array()) continue;
    Speech listed;
    for (const Json& item : turn[key]) {
      if (item.is_string()) listed.AddReasoning(item);
      if (item.is_object()) ReadThought(item, listed);
    }
    speech.AddReasoning(listed.reasoning);
    turn.erase(key);
  }
  const Json content = Member(turn, "content");
  if (turn["role"] == kCall) {
    // Without content, the turn itself has the call's name and arguments.
    const bool is_inline = content.is_null() && (Has(turn, "name") || Has(turn, "function"));
    speech.AddCalls(is_inline ? turn : content);
    if (is_inline) turn = Json::object();
    turn["role"] = "assistant";
  } else if (turn["role"] == "tool") {
    speech.content = TextOfResult(content);
  } else if (content.is_array()) {
    for (const Json& part : content) ReadPart(part, speech);
  } else if (!content.is_null()) {
    speech.content = As<std::string>(content, "content");
  }
  for (const char* key : {"tool_calls", "toolCalls", "tool_call", "function_call"}) {
    AtPlace(key, [&] { speech.AddCalls(Member(turn, key)); });
    turn.erase(key);
  }
  return speech;
}

// A turn may be without words, but then they must not be under a key that nothing reads.
void CheckTurnWithoutContent(const Json& turn) {
  if (turn["role"] == "user") throw InputError("'content' is missing");
  for (const auto& entry : turn.items()) {
    const Json& value = entry.value();
    const bool is_filled =
        value.is_string() ? !IsEmptyText(value) : value.is_structured() && !value.empty();
    if (is_filled && IsUnknownKey(entry.key()))
      throw InputError("'content' is missing, and the turn has '", entry.key(), "' instead");
  }
}

void AddTurn(const Json& given, Json& turns) {
  if (!given.is_object()) throw InputError("a turn must be an object, not ", Excerpt(given));
  Json turn = Json::object();
  for (const auto& entry : given.items()) {
    if (!entry.value().is_null()) turn[entry.key()] = entry.value();
  }
  SettleRole(turn);
  Speech speech = TakeSpeech(turn);
  const bool says_more = !speech.reasoning.empty() || !speech.calls.empty();
  if (!Has(turn, "content") && !says_more) CheckTurnWithoutContent(turn);

  turns.insert(turns.end(), speech.results.begin(), speech.results.end());
  if (!speech.results.empty() && speech.content.empty() && !says_more) return;
  turn["content"] = std::move(speech.content);
  if (!speech.reasoning.empty()) turn["reasoning"] = std::move(speech.reasoning);
  if (!speech.calls.empty()) turn["tool_calls"] = std::move(speech.calls);
  turns.push_back(std::move(turn));
}

}  // namespace

bool IsUnknownKey(const std::string& key) {
  return !kKnownKeys.contains(key) &&
         std::ranges::none_of(kOwnKeys, [&](const OwnKey& own) { return key == own.key; });
}

Json CanonicalTurns(const Json& turns, const std::string& field) {
  if (!turns.is_array()) throw InputError("'", field, "' must be a list, not ", Excerpt(turns));
  const bool is_filled = AreTurnsFilledByArrow(turns);
  Json canonical = Json::array();
  for (size_t i = 0; i < turns.size(); ++i) {
    AtPlace(absl::StrCat(field, "[", i, "]"),
            [&] { AddTurn(is_filled ? WithoutNulls(turns[i]) : turns[i], canonical); });
  }
  return canonical;
}

std::string TextOf(const Json& content, const std::string& name) {
  if (!content.is_array()) return As<std::string>(content, name);
  std::string text;
  for (const Json& part : content) {
    const char* key = "text";
    for (const char* other : {"value", "content"}) {
      if (TypeOf(part) == "text" && !Has(part, key)) key = other;
    }
    if (!part.is_string() && !(part.is_object() && Has(part, key))) {
      throw InputError("'", name, "' has a part ",
                       TypeOf(part) == "text" ? "without its 'text': "
                                              : "that is not text, and winnow runs only text: ",
                       Excerpt(part));
    }
    text += part.is_string() ? part.get<std::string>() : Get<std::string>(part, key);
  }
  return text;
}

std::string ToJsonText(const Json& value) {
  static const jinja::Template kWriter("{{ value | tojson }}", "tojson");
  return kWriter.Render({{"value", &value}}, {});
}

std::string JoinParagraphs(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "\n\n") + second;
}

}  // namespace winnow
