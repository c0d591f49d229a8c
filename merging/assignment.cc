// Shortest augmenting paths (Jonker and Volgenant). Every column has a price, and every assigned
// row holds a column that is best for it at those prices. Each new row takes the cheapest chain of
// exchanges that ends at a free column, found as Dijkstra would.

#include "merging/assignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace winnow {

std::vector<int64_t> BestAssignment(std::span<const double> gains, int64_t size) {
  if (std::ssize(gains) != size * size ||
      !std::all_of(gains.begin(), gains.end(), [](double gain) { return std::isfinite(gain); })) {
    throw std::invalid_argument("an assignment needs a finite, square matrix");
  }
  constexpr int64_t kNone = -1;
  std::vector<double> price(size, 0);
  std::vector<int64_t> column_of(size, kNone);
  std::vector<int64_t> row_of(size, kNone);
  std::vector<double> distance(size);
  std::vector<int64_t> reached_from(size);
  std::vector<int64_t> columns(size);  // those still open, then those settled
  const auto cost = [&](int64_t row, int64_t column) {
    return price[column] - gains[row * size + column];
  };

  for (int64_t new_row = 0; new_row < size; ++new_row) {
    std::fill(distance.begin(), distance.end(), INFINITY);
    std::iota(columns.begin(), columns.end(), 0);
    int64_t open = size;
    int64_t column = kNone;
    for (int64_t row = new_row; row != kNone; row = row_of[column]) {
      const double base = column == kNone ? 0 : distance[column] - cost(row, column);
      int64_t nearest = 0;
      double least = INFINITY;
      for (int64_t i = 0; i < open; ++i) {
        const int64_t candidate = columns[i];
        if (const double through = base + cost(row, candidate); through < distance[candidate]) {
          distance[candidate] = through;
          reached_from[candidate] = row;
        }
        // Among equals a free column ends the search soonest.
        if (distance[candidate] < least ||
            (distance[candidate] == least && row_of[candidate] == kNone)) {
          least = distance[candidate];
          nearest = i;
        }
      }
      column = columns[nearest];
      std::swap(columns[nearest], columns[--open]);
    }
    for (int64_t i = open; i < size; ++i) {
      price[columns[i]] += distance[column] - distance[columns[i]];
    }
    while (column != kNone) {
      const int64_t row = reached_from[column];
      row_of[column] = row;
      std::swap(column, column_of[row]);
    }
  }
  return column_of;
}

}  // namespace winnow
