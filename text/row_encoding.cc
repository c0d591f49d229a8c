#include "text/row_encoding.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "text/row_fields.h"
#include "text/row_shapes.h"

namespace winnow {
namespace {

Tokens Ids(const Json& row, const std::string& key, const Codec& codec) {
  auto ids = Get<Tokens>(row, key);
  codec.CheckIds(ids, "'" + key + "'");
  return ids;
}

// Without the padding that an attention mask marks.
Tokens InputIds(const Json& row, const Codec& codec) {
  Tokens ids = Ids(row, "input_ids", codec);
  const auto mask = Find<std::vector<int>>(row, "attention_mask");
  if (!mask) return ids;
  if (mask->size() != ids.size()) {
    throw InputError("'attention_mask' has ", mask->size(), " values for ", ids.size(), " ids");
  }
  Tokens kept;
  for (size_t i = 0; i < ids.size(); ++i) {
    if ((*mask)[i] != 0) kept.push_back(ids[i]);
  }
  return kept;
}

Json Messages(const Json& row, bool as_prompt) {
  Json messages = ListMember(row, "messages");
  if (as_prompt && !messages.empty() && messages.back()["role"] == "assistant") {
    messages.erase(messages.size() - 1);
  }
  if (messages.empty()) throw InputError("'messages' has no turn", as_prompt ? " to answer" : "");
  return messages;
}

// A single turn is its content alone.
std::string Transcript(const Json& messages) {
  std::vector<std::string> turns;
  for (const Json& message : messages) {
    const Json& content = Member(message, "content");
    turns.push_back((messages.size() > 1 ? Get<std::string>(message, "role") + ": " : "") +
                    (content.is_string() ? content.get<std::string>() : ""));
  }
  return absl::StrJoin(turns, "\n\n");
}

Tokens Text(const Json& row, const std::string& key, Codec& codec) {
  return codec.Encode(Get<std::string>(row, key), /*add_special_tokens=*/key != "completion");
}

// The fields that a row may start with. Ids win over text, and a whole chat or text over the
// "prompt" that some data sets repeat beside it.
std::array<const char*, 5> LeadingFields(bool wants_prompt) {
  return {"prompt_ids", "input_ids", "messages", wants_prompt ? "prompt" : "text",
          wants_prompt ? "text" : "prompt"};
}

// Null if the row has none.
const char* LeadingField(const Json& row, bool wants_prompt) {
  for (const char* key : LeadingFields(wants_prompt)) {
    if (Has(row, key)) return key;
  }
  return nullptr;
}

[[noreturn]] void RefuseShape(const Json& row) {
  std::vector<std::string> keys;
  for (const auto& entry : row.items()) {
    keys.push_back(entry.key() + (entry.value().is_null() ? " (null)" : ""));
  }
  throw InputError(
      "a row needs 'text', 'messages', 'conversations', 'prompt', 'instruction', 'question', "
      "'input_ids' or 'prompt_ids', and this has ",
      keys.empty() ? "nothing" : absl::StrJoin(keys, ", ").substr(0, 300),
      "; name another column with --field text=COLUMN, or with 'fields' in a config");
}

Json TemplateArguments(const Json& row, const DataSpec& spec) {
  Json arguments = spec.template_args;
  if (const Json& own = Member(row, "chat_template_kwargs"); !own.is_null()) {
    if (!own.is_object()) {
      throw InputError("'chat_template_kwargs' must be an object, not ", Excerpt(own));
    }
    arguments.update(own);
  }
  return arguments;
}

// The start of a row: all of it, or what comes before its completion.
struct Lead {
  Tokens ids;
  Json source;  // the text or the turns and tools that gave the ids
  std::map<ChatPart, int64_t> left_out;
  std::set<std::string> unread_keys;
};

Lead EncodeLead(const Json& row, const std::string& field, bool as_prompt, const DataSpec& spec,
                Codec& codec) {
  if (field == "prompt_ids") return {Ids(row, field, codec)};
  if (field == "input_ids") return {InputIds(row, codec)};
  if (field != "messages") return {Text(row, field, codec), row[field]};
  const Chat chat{Messages(row, as_prompt), Member(row, "tools")};
  RenderedChat rendered = codec.Render(chat, TemplateArguments(row, spec));
  return {codec.Encode(rendered.text, /*add_special_tokens=*/false),
          Json::array({chat.turns, chat.tools}), std::move(rendered.left_out),
          std::move(rendered.unread_keys)};
}

// The fields that a row led by `field` may hold without a warning.
std::set<std::string> AccountedFor(const PlainRow& plain, const std::string& field) {
  std::set<std::string> fields = plain.sources;
  fields.insert(field);
  if (!field.ends_with("_ids")) return fields;
  // Ids are taken to be made of the text beside them, but those of a prompt hold no reply.
  const Fields all = ShapeFields();
  const bool has_reply = field == "input_ids" || Has(plain.row, "completion_ids");
  for (const FieldNames* names : {&all.text, &all.values}) {
    for (const std::string& name : *names) {
      const bool is_reply = std::count(kReplies.begin(), kReplies.end(), name) > 0;
      if (name != "completion_ids" && (has_reply || !is_reply)) fields.insert(name);
    }
  }
  return fields;
}

// `field` leads the row, which has no completion.
bool LacksReply(const Json& row, const std::string& field) {
  if (field == "messages") return row["messages"].back()["role"] == "user";
  return field == "prompt" || (field == "text" && row["text"] == Member(row, "prompt"));
}

}  // namespace

EncodedRow EncodeRow(const Record& record, const DataSpec& spec, Codec& codec) {
  const PlainRow plain =
      InPlainShape(record.row, spec, {.has_chat_template = codec.HasChatTemplate()});
  const Json& json = plain.row;
  const std::string completion = FirstOf(json, {"completion_ids", "completion"});
  if (LeadingField(json, !completion.empty()) == nullptr) RefuseShape(record.row);
  const std::string field = LeadingField(json, !completion.empty());
  const bool completed = !completion.empty() && field != "input_ids";
  if (completed && field == "text")
    throw InputError("a row with a completion needs a 'prompt', not a 'text'");

  Lead lead = EncodeLead(json, field, completed, spec, codec);
  std::set<std::string> accounted_for = AccountedFor(plain, field);
  Row row{std::move(lead.ids), 0, record.place};
  if (completed) {
    row.prompt_length = std::ssize(row.ids);
    const Tokens more =
        completion == "completion" ? Text(json, completion, codec) : Ids(json, completion, codec);
    row.ids.insert(row.ids.end(), more.begin(), more.end());
    accounted_for.insert({"completion", completion});
    lead.source = Json::array({lead.source, Member(json, "completion")});
    // The completion takes the place of a last answer.
    if (field == "messages" && json[field].back()["role"] == "assistant" &&
        Has(json, "completion")) {
      for (const std::string& whole : kWholes) accounted_for.erase(whole);
    }
  }
  Omissions omissions{std::move(lead.left_out), std::move(lead.unread_keys),
                      UnusedFields(record.row, accounted_for, lead.source, spec)};
  const auto is_filled = [&](const std::string& name) {
    return Has(record.row, name) && !IsEmptyText(record.row[name]);
  };
  omissions.lacks_reply = LacksReply(json, field) && !completed &&
                          std::none_of(kReplies.begin(), kReplies.end(), is_filled);
  return {.row = std::move(row),
          .omissions = std::move(omissions),
          .is_line_of_text = record.is_line_of_text};
}

std::optional<Prompt> PromptOf(const Json& row, const DataSpec& spec, Codec& codec) {
  const PlainRow plain =
      InPlainShape(row, spec, {.as_prompt = true, .has_chat_template = codec.HasChatTemplate()});
  if (LeadingField(plain.row, /*wants_prompt=*/true) == nullptr) return std::nullopt;
  const std::string field = LeadingField(plain.row, /*wants_prompt=*/true);
  Lead lead = EncodeLead(plain.row, field, /*as_prompt=*/true, spec, codec);
  Prompt prompt{std::move(lead.ids)};
  if (field == "messages") {
    prompt.text = Transcript(Messages(plain.row, /*as_prompt=*/true));
  } else if (!field.ends_with("_ids")) {
    prompt.text = Get<std::string>(plain.row, field);
  }
  if (const std::string id = FirstOf(row, kIds); !id.empty()) prompt.labels["id"] = row[id];
  if (const Json reference = ReferenceOf(plain.row); !reference.is_null())
    prompt.labels["reference"] = reference;
  // A prompt is meant to be without all that holds its answer.
  std::set<std::string> accounted_for = AccountedFor(plain, field);
  for (const FieldNames* names : {&kWholes, &kReplies, &kThoughts}) {
    accounted_for.insert(names->begin(), names->end());
  }
  prompt.omissions = {std::move(lead.left_out), std::move(lead.unread_keys),
                      UnusedFields(row, accounted_for, lead.source, spec)};
  return prompt;
}

Prompt EncodePrompt(const Record& record, const DataSpec& spec, Codec& codec) {
  std::optional<Prompt> prompt = PromptOf(record.row, spec, codec);
  if (!prompt) RefuseShape(record.row);
  prompt->place = record.place;
  return *std::move(prompt);
}

}  // namespace winnow
