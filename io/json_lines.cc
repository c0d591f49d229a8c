#include "io/json_lines.h"

namespace winnow {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

Json ParseLine(std::string_view line) {
  constexpr const char* kExpected = "; the file must be JSON Lines in UTF-8, one {...} per line";
  Json value;
  try {
    value = ParseJson(line);
  } catch (const InputError& error) {
    // The parser saw only this line, so its own line number is always 1.
    std::string cause = error.what();
    if (const size_t at = cause.find("line 1, "); at != std::string::npos) cause.erase(at, 8);
    throw InputError(cause, kExpected);
  }
  if (!value.is_object()) throw InputError("found ", Excerpt(value), kExpected);
  return value;
}

}  // namespace

void ForEachJsonLine(const Path& path, const std::function<void(const Json&, int64_t)>& consume) {
  std::string line;
  int64_t number = 0;
  const auto finish_line = [&] {
    ++number;
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (line.find_first_not_of(" \t\r") != std::string::npos) {
      AtPlace(Concat(path, ":", number), [&] { consume(ParseLine(line), number); });
    }
    line.clear();
  };
  StreamFile(path, [&](std::string_view piece) {
    for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      line += piece.substr(0, end);
      piece.remove_prefix(end + 1);
      finish_line();
    }
    line += piece;
  });
  finish_line();
}

}  // namespace winnow
