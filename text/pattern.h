#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {

// A compiled Oniguruma pattern over valid UTF-8. Copies share it, and threads may search at once.
class Pattern {
 public:
  // General categories, such as \p{L}, are those of Unicode 16. Throws an InputError if
  // `expression` is malformed.
  static Pattern Regex(const std::string& expression);
  // Reads `expression` as Python's `re` does. Throws an InputError if it is malformed.
  static Pattern Python(const std::string& expression);
  static Pattern Literal(const std::string& text);

  // Calls `visit` with the byte range of each match, from left to right. An empty match counts
  // unless it touches the match before it. Throws an InputError if the pattern backtracks too much.
  void ForEachMatch(std::string_view text,
                    const std::function<void(size_t begin, size_t end)>& visit) const;

  // Returns a view of `text` for each match, from left to right: the first group that took part and
  // is not empty, or the whole match if the pattern has no groups.
  std::vector<std::string_view> FindAll(std::string_view text) const;

  // Returns `text` with each whole match replaced by what `replacement` makes of it.
  std::string Replace(std::string_view text,
                      const std::function<std::string(const std::string&)>& replacement) const;

  bool MatchesAt(std::string_view text, size_t offset) const;

 private:
  struct Compiled;
  explicit Pattern(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace winnow
