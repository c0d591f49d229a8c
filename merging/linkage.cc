#include "merging/linkage.h"

namespace winnow {

Groups AverageLinkage(const Tensor& points, int clusters) {
  const auto count = static_cast<int>(points.size(0));
  const Tensor exact = points.to(at::kDouble);
  Groups groups;  // a group that has joined another is empty
  std::vector<std::vector<double>> distance;
  for (int i = 0; i < count; ++i) {
    groups.push_back({i});
    distance.push_back(ToVector<double>((exact - exact[i]).square().sum(1).sqrt()));
  }
  for (int left = count; left > clusters; --left) {
    int a = -1;
    int b = -1;
    for (int i = 0; i < count; ++i) {
      if (groups[i].empty()) continue;
      for (int j = i + 1; j < count; ++j) {
        if (!groups[j].empty() && (a < 0 || distance[i][j] < distance[a][b])) {
          a = i;
          b = j;
        }
      }
    }
    const auto size_a = static_cast<double>(groups[a].size());
    const auto size_b = static_cast<double>(groups[b].size());
    for (int i = 0; i < count; ++i) {
      distance[i][a] = (size_a * distance[a][i] + size_b * distance[b][i]) / (size_a + size_b);
      distance[a][i] = distance[i][a];
    }
    groups[a].insert(groups[a].end(), groups[b].begin(), groups[b].end());
    groups[b].clear();
  }
  std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
  return groups;
}

}  // namespace winnow
