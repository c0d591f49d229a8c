#include "text/tokenizer/rank_file.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "io/json.h"

namespace winnow {
namespace {

constexpr int64_t kMostRankFileMebibytes = 64;

struct Entry {
  std::string bytes;
  int rank = 0;
  int line = 0;
};

std::string Quoted(absl::string_view text) { return Excerpt(std::string(text)); }

Entry ParseLine(absl::string_view text) {
  const std::vector<absl::string_view> fields =
      absl::StrSplit(text, absl::ByAnyChar(" \t\v\f"), absl::SkipEmpty());
  if (fields.size() != 2) {
    throw InputError("expected a token in base64, a space and its rank, found ", Quoted(text));
  }
  Entry entry;
  if (!absl::Base64Unescape(fields[0], &entry.bytes) || entry.bytes.empty()) {
    throw InputError("the token ", Quoted(fields[0]), " is not base64");
  }
  if (!absl::SimpleAtoi(fields[1], &entry.rank) || entry.rank < 0) {
    throw InputError("the rank ", Quoted(fields[1]), " is not an integer from 0 to ", INT32_MAX);
  }
  return entry;
}

std::vector<Entry> ReadEntries(const Path& path) {
  const std::string text = absl::StrReplaceAll(
      absl::StripPrefix(ReadAtMost(path, kMostRankFileMebibytes), "\xEF\xBB\xBF"),
      {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<Entry> entries;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    try {
      entries.push_back(ParseLine(line));
    } catch (const InputError& error) {
      throw InputError(path, ":", number, ": ", error.what());
    }
    entries.back().line = number;
  }
  if (entries.empty()) throw InputError(path, ": has no tokens");
  return entries;
}

void CheckEntries(const Path& path, const std::vector<Entry>& entries) {
  absl::flat_hash_map<absl::string_view, int> line_of_token;
  line_of_token.reserve(entries.size());
  std::vector<int> line_of_rank(entries.size());  // 0 until the rank is seen
  for (const Entry& entry : entries) {
    const auto refuse = [&](const auto&... cause) {
      throw InputError(path, ":", entry.line, ": ", cause...);
    };
    if (const auto [first, is_new] = line_of_token.try_emplace(entry.bytes, entry.line); !is_new) {
      refuse("the token ", Quoted(absl::Base64Escape(entry.bytes)), " is also on line ",
             first->second);
    }
    if (entry.rank >= std::ssize(entries)) {
      refuse("the rank ", entry.rank, " leaves a gap, since the file has only ", entries.size(),
             " tokens; are lines missing?");
    }
    if (line_of_rank[entry.rank] != 0) {
      refuse("the rank ", entry.rank, " is also on line ", line_of_rank[entry.rank]);
    }
    line_of_rank[entry.rank] = entry.line;
  }
  for (int byte = 0; byte < 256; ++byte) {
    if (line_of_token.contains(std::string(1, static_cast<char>(byte)))) continue;
    throw InputError(path, ": has no token for the byte ", absl::StrFormat("0x%02X", byte),
                     ", and each of the 256 needs one");
  }
}

}  // namespace

std::vector<std::string> ReadRankFile(const Path& path) {
  std::vector<Entry> entries = ReadEntries(path);
  CheckEntries(path, entries);
  std::vector<std::string> tokens(entries.size());
  for (Entry& entry : entries) tokens[entry.rank] = std::move(entry.bytes);
  return tokens;
}

}  // namespace winnow
