#include "text/dataset.h"

#include <algorithm>

#include "io/hash.h"
#include "io/json_lines.h"
#include "io/progress.h"

namespace winnow {
namespace {

bool Has(const Json& row, const std::string& key) { return !Member(row, key).is_null(); }

Tokens Ids(const Json& row, const std::string& key, const Codec& codec) {
  auto ids = Get<Tokens>(row, key);
  codec.CheckIds(ids, "'" + key + "'");
  return ids;
}

// The field KEY_ids, or else the text KEY.
Tokens Part(const Json& row, const std::string& key, Codec& codec) {
  if (Has(row, key + "_ids")) return Ids(row, key + "_ids", codec);
  return codec.Encode(Get<std::string>(row, key), /*add_special_tokens=*/key == "prompt");
}

Tokens Chat(const Json& row, bool as_prompt, Codec& codec) {
  Json messages = ListMember(row, "messages");
  for (size_t i = 0; i < messages.size(); ++i) {
    AtPlace(Concat("messages[", i, "]"), [&] {
      Get<std::string>(messages[i], "role");
      if (!Has(messages[i], "tool_calls")) Get<std::string>(messages[i], "content");
    });
  }
  if (as_prompt && !messages.empty() && messages.back()["role"] == "assistant") {
    messages.erase(messages.size() - 1);
  }
  if (messages.empty()) throw InputError("'messages' has no turn", as_prompt ? " to answer" : "");
  return codec.EncodeChat(messages, Member(row, "tools"));
}

Row ParseRow(const Json& row, bool as_prompt, Codec& codec) {
  if (Has(row, "input_ids") && !Has(row, "prompt_ids")) return {Ids(row, "input_ids", codec)};
  const bool completed = Has(row, "completion_ids") || Has(row, "completion");
  // Some chat data sets repeat the first turn as "prompt".
  if (Has(row, "messages") && !Has(row, "prompt_ids") && !completed) {
    return {Chat(row, as_prompt, codec)};
  }
  if (Has(row, "prompt_ids") || Has(row, "prompt") || completed) {
    Row parsed{Part(row, "prompt", codec)};
    if (as_prompt || !completed) return parsed;
    parsed.prompt_length = std::ssize(parsed.ids);
    const Tokens completion = Part(row, "completion", codec);
    parsed.ids.insert(parsed.ids.end(), completion.begin(), completion.end());
    return parsed;
  }
  if (Has(row, "text")) {
    return {codec.Encode(Get<std::string>(row, "text"), /*add_special_tokens=*/true)};
  }
  throw InputError("a row needs 'text', 'messages', 'prompt', 'input_ids' or 'prompt_ids'; found ",
                   Excerpt(row));
}

std::vector<Row> Read(const Path& path, bool as_prompt, Codec& codec) {
  std::vector<Row> rows;
  ForEachJsonLine(path, [&](const Json& json, int64_t line) {
    rows.push_back(ParseRow(json, as_prompt, codec));
    rows.back().line = line;
  });
  if (rows.empty()) throw InputError(path, ": is empty: it has no rows");
  return rows;
}

}  // namespace

std::vector<Row> ReadRows(const Path& path, Codec& codec) { return Read(path, false, codec); }

std::vector<Tokens> ReadPrompts(const Path& path, Codec& codec, int64_t context) {
  std::vector<Tokens> prompts;
  for (Row& row : Read(path, true, codec)) {
    if (row.ids.empty()) throw InputError(path, ":", row.line, ": the prompt is empty");
    if (std::ssize(row.ids) >= context) {
      throw InputError(path, ":", row.line, ": the prompt has ", row.ids.size(),
                       " tokens, which leaves no room for an answer within ", context);
    }
    prompts.push_back(std::move(row.ids));
  }
  return prompts;
}

std::vector<Row> Pack(const std::vector<Row>& rows, int64_t length) {
  std::vector<Row> packed;
  for (const Row& row : rows) {
    for (const Token id : row.ids) {
      if (packed.empty() || std::ssize(packed.back().ids) == length) {
        packed.push_back({.line = row.line});
      }
      packed.back().ids.push_back(id);
    }
  }
  return packed;
}

void Truncate(std::vector<Row>& rows, int64_t length, const std::string& source) {
  const int64_t tokens = CountTokens(rows);
  int64_t cut = 0;
  for (Row& row : rows) {
    if (std::ssize(row.ids) <= length) continue;
    ++cut;
    row.ids.resize(length);
    row.prompt_length = std::min(row.prompt_length, length);
  }
  if (cut == 0) return;
  Warn(Concat(source, ": ", cut, " of ", rows.size(), " rows were cut to ", length,
              " tokens, which leaves out ", tokens - CountTokens(rows), " of ", tokens));
}

std::vector<Tokens> SequencesOf(const std::vector<Row>& rows) {
  std::vector<Tokens> sequences;
  sequences.reserve(rows.size());
  for (const Row& row : rows) sequences.push_back(row.ids);
  return sequences;
}

int64_t CountTokens(const std::vector<Row>& rows) {
  int64_t tokens = 0;
  for (const Row& row : rows) tokens += std::ssize(row.ids);
  return tokens;
}

std::string FingerprintOf(const std::vector<Row>& rows) {
  std::string hashes;
  for (const Row& row : rows) {
    const auto* bytes = reinterpret_cast<const char*>(row.ids.data());
    hashes += Concat(row.prompt_length, ":", Sha256({bytes, row.ids.size() * sizeof(Token)}));
  }
  return Sha256(hashes);
}

}  // namespace winnow
