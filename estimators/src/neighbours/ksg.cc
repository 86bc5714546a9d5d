#include <algorithm>
#include <vector>

#include "common.h"
#include "neighbours/kd_tree.h"
#include "neighbours/knn.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

// Counts the points within a radius, in one of the two marginal spaces.
class Margin {
 public:
  Margin() = default;
  explicit Margin(const PointsRef& points) {
    if (points.rows() > 1) {
      tree_ = KdTree(points);
      return;
    }
    sorted_.assign(points.row(0).begin(), points.row(0).end());
    std::sort(sorted_.begin(), sorted_.end());
  }

  std::vector<int> Count(const PointsRef& queries, const std::vector<double>& radii) const {
    std::vector<int> counts(radii.size());
    if (sorted_.empty()) {
      CountWithin(tree_, queries, radii.data(), counts.data());
      return counts;
    }
    for (int i = 0; i < queries.cols(); ++i) {
      // Differences, not x + radius, so that rounding treats the defining neighbour as the tree
      // did.
      const double x = queries(0, i);
      counts[i] = Leading([&](double value) { return value - x < radii[i]; }) -
                  Leading([&](double value) { return x - value >= radii[i]; });
    }
    return counts;
  }

 private:
  // std::partition_point without its unpredictable branch.
  template <class Holds>
  int Leading(const Holds& holds) const {
    size_t first = 0;
    for (size_t size = sorted_.size(); size > 1; size -= size / 2) {
      first += holds(sorted_[first + size / 2 - 1]) * (size / 2);
    }
    return first + holds(sorted_[first]);
  }

  KdTree tree_;
  std::vector<double> sorted_;
};

}  // namespace

Finding KsgInformation(const Points& x, const Points& y, const EstimateOptions& options) {
  if (x.rows() == 0 || y.rows() == 0) return {};
  Points joint = Stack(x, y);
  Jitter(joint, options.seed);
  const int rows = joint.cols();
  const int neighbours = std::min(options.neighbours, rows - 1);
  KdTree tree;
  Margin of_x;
  Margin of_y;
  ParallelFor(3, options, "building trees", [&](int task) {
    if (task == 0) tree = KdTree(joint);
    if (task == 1) of_x = Margin(joint.topRows(x.rows()));
    if (task == 2) of_y = Margin(joint.bottomRows(y.rows()));
  });

  const double constant = Digamma(neighbours) + Digamma(rows);
  Eigen::ArrayXd terms(rows);
  ParallelRanges(rows, 512, options, "counting neighbours", [&](int begin, int end) {
    const auto queries = tree.points.middleCols(begin, end - begin);
    Eigen::MatrixXd nearest(neighbours + 1, end - begin);  // Each point finds itself too.
    NearestDistances(tree, Norm::kMaximum, queries, nearest);
    const std::vector<double> radii(nearest.row(neighbours).begin(), nearest.row(neighbours).end());
    const std::vector<int> near_x = of_x.Count(queries.topRows(x.rows()), radii);
    const std::vector<int> near_y = of_y.Count(queries.bottomRows(y.rows()), radii);
    for (int i = 0; i < end - begin; ++i) {
      terms[begin + i] =
          constant - Digamma(std::max(near_x[i], 1)) - Digamma(std::max(near_y[i], 1));
    }
  });
  return MeanOf(terms);
}

}  // namespace shiftcert::estimators
