#include "io/error.h"

#include <algorithm>
#include <numeric>

namespace winnow {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string UnknownName(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known) {
  const std::string unknown = Concat("unknown ", kind, " '", name, "'");
  if (known.empty()) return unknown + "; there are none";
  const auto nearest = std::min_element(
      known.begin(), known.end(),
      [&](const auto& a, const auto& b) { return EditDistance(name, a) < EditDistance(name, b); });
  return Concat(unknown, "; did you mean '", *nearest, "'? (known: ", Join(known), ")");
}

}  // namespace winnow
