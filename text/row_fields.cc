#include "text/row_fields.h"

#include <algorithm>

#include "io/columns.h"
#include "text/chat/chat.h"

namespace winnow {
namespace {

void KeepNamed(Json& row, const std::map<std::string, std::string>& named) {
  const auto any_named = [&](const FieldNames& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](auto& name) { return named.contains(name); });
  };
  const bool whole = any_named(kWholes);
  const bool request = any_named(kRequests);
  const bool reply = any_named(kReplies);
  const auto drop = [&](const FieldNames& names) {
    for (const std::string& name : names) {
      if (!named.contains(name)) row.erase(name);
    }
  };
  const bool chat = any_named({"messages", "conversations", "conversation"});
  const bool follows_chat =
      any_named({"completion", "completion_ids"}) || FirstOf(row, kRequests).empty();
  if (whole || request) drop(kRequests);
  if (chat) drop({"completion", "completion_ids"});
  if ((whole && !chat) || reply) drop(kReplies);
  if (!whole && !request && reply && follows_chat) {
    drop({"input_ids", "text"});
  } else if (whole || request || reply) {
    drop(kWholes);
  }
}

bool IsEmpty(const Json& value) {
  return IsEmptyText(value) || (value.is_array() && value.empty());
}

void DropEmptyRivals(Json& row, bool as_prompt) {
  const auto any_filled = [&](const FieldNames& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](auto& name) { return Has(row, name) && !IsEmpty(row[name]); });
  };
  const auto drop_empty = [&](const FieldNames& names) {
    for (const std::string& name : names) {
      if (IsEmpty(Member(row, name))) row.erase(name);
    }
  };
  if (any_filled(kWholes) || any_filled(kRequests)) {
    drop_empty(kWholes);
    drop_empty(kRequests);
  }
  if (Member(row, "completion") == Json::array()) row.erase("completion");
  // What a model answered to a prompt may be empty, and have the reference beside it.
  if (as_prompt) return;
  const FieldNames replies = Has(row, "prompt") ? FieldNames{"completion", "response"} : kReplies;
  if (any_filled(replies) || (Has(row, "text") && !any_filled(kRequests))) drop_empty(replies);
}

}  // namespace

std::string FirstOf(const Json& row, const FieldNames& names) {
  const auto found =
      std::find_if(names.begin(), names.end(), [&](const auto& name) { return Has(row, name); });
  return found == names.end() ? "" : *found;
}

Json ReferenceOf(const Json& plain) {
  if (const std::string field = FirstOf(plain, kReferences); !field.empty()) return plain[field];
  // Beside a model's own response, an 'answer' is the reference.
  for (const char* field : {"answer", "answerKey", "response", "output", "completion"}) {
    if (Has(plain, field) && !IsEmptyText(plain[field])) return plain[field];
  }
  const Json& turns = Member(plain, "messages");
  if (!turns.is_array() || turns.empty() || Member(turns.back(), "role") != "assistant") return {};
  if (!Has(turns.back(), "tool_calls")) return Member(turns.back(), "content");
  Json calls = Json::array();
  for (const Json& call : turns.back()["tool_calls"]) calls.push_back(call["function"]);
  return calls;
}

void DropRivals(Json& row, const std::map<std::string, std::string>& named, bool as_prompt) {
  KeepNamed(row, named);
  DropEmptyRivals(row, as_prompt);
}

bool IsSetting(const Json& value) {
  return value.is_boolean() || (value.is_string() && ValueOfSetting(value).is_boolean());
}

}  // namespace winnow
