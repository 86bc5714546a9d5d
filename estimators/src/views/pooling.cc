#include "views/pooling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shiftcert::estimators {

Check CheckFit(std::string_view function, int64_t rows, const ViewOptions& options) {
  return Check(function)
      .AtLeast("rows", rows, 1)
      .AtLeast("max_cells", options.max_cells, 1)
      .Probability("min_share", options.min_share)
      .AtLeast("min_rows", options.min_rows, 1);
}

int64_t LeastRows(int64_t rows, const ViewOptions& options) {
  return std::max(options.min_rows, static_cast<int64_t>(std::ceil(options.min_share * rows)));
}

std::vector<int> PoolRare(std::span<const int64_t> counts, int max_groups, int64_t least) {
  std::vector<int> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int index) { return counts[index]; });
  int64_t rest = std::reduce(counts.begin(), counts.end());
  std::vector<int> groups(counts.size(), -1);
  int kept = 0;
  for (const int index : order) {
    if (kept + 1 == max_groups || counts[index] < least) break;
    groups[index] = kept++;
    rest -= counts[index];
  }
  // A remainder that is itself too rare joins the smallest group.
  std::ranges::replace(groups, -1, rest >= least || kept == 0 ? kept : kept - 1);
  return groups;
}

std::vector<double> QuantileEdges(std::vector<double> values, int bins, int64_t least) {
  std::ranges::sort(values);
  std::vector<double> edges;
  auto start = values.begin();
  for (; bins > 1; --bins) {
    const int64_t left = values.end() - start;
    if (left / 2 < least) break;
    const auto ideal = start + std::max(least, left / std::min<int64_t>(bins, left / least));
    const auto [below, above] = std::equal_range(start, values.end(), *ideal);
    const auto allowed = [&](auto cut) {
      return cut - start >= least && values.end() - cut >= least;
    };
    if (!allowed(below) && !allowed(above)) break;
    start = !allowed(above) || (allowed(below) && ideal - below <= above - ideal) ? below : above;
    // Saved states hold finite numbers only.
    if (std::isinf(*start)) break;
    edges.push_back(*start);
  }
  return edges;
}

}  // namespace shiftcert::estimators
