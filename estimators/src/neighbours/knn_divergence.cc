#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "common.h"
#include "neighbours/blocked_search.h"
#include "neighbours/kd_tree.h"
#include "neighbours/knn.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

constexpr int kLargestSizeRatio = 16;
constexpr int kMostTreeDimensions = 10;

using Distances = std::span<const double>;  // Squared and rising.

// The smallest ball around a row that holds all the wanted neighbours of one sample.
struct Ball {
  int p_inside = 0;
  int q_inside = 0;
  // If the other sample has no row inside: ln(volume up to its nearest / volume of the ball).
  double log_growth = 0;
};

Ball BallOf(Distances to_p, Distances to_q, int dimensions, double most_dimensions) {
  const bool p_first = to_p.back() <= to_q.back();
  const Distances inner = p_first ? to_p : to_q;
  const Distances outer = p_first ? to_q : to_p;
  const int inner_count = inner.size() - 1;
  const int outer_count = std::ranges::lower_bound(outer, inner.back()) - outer.begin();
  Ball ball{p_first ? inner_count : outer_count, p_first ? outer_count : inner_count};
  if (outer_count > 0) return ball;

  constexpr double kTiny = 1e-40;
  const double radius = inner.back() + kTiny;
  double spread = 0;
  for (const double distance : inner) spread += std::log(radius / (distance + kTiny));
  // Rows may lie on a curve or an atom, so the dimension is measured on the spot.
  const double local =
      inner.size() < 4 ? dimensions : std::min(2 * (inner.size() - 2) / spread, most_dimensions);
  // Beyond the edge of an atom's cloud, distance says nothing about its mass.
  const double cloud = dimensions * Square(kJitter);
  const double reach = (radius < cloud ? std::min(outer.front(), cloud) : outer.front()) + kTiny;
  ball.log_growth = local / 2 * std::log(reach / radius);
  return ball;
}

// Turns a ball into an estimate of ln(p / q), or the logarithm of one of (p / q)^excess.
class Terms {
 public:
  Terms(double excess, int most_inside, double log_size_ratio)
      : excess_(excess), offset_(log_size_ratio) {
    for (int next = 1; next <= most_inside + 1; ++next) {
      if (excess == 0) {
        of_p_.push_back(Digamma(next));
        of_q_.push_back(-Digamma(next));
      } else {
        of_p_.push_back(next > excess ? LogGamma(next) - LogGamma(next - excess) : -kInfinity);
        of_q_.push_back(LogGamma(next) - LogGamma(next + excess));
      }
    }
  }

  double operator()(const Ball& ball) const {
    const double growth = ball.q_inside == 0 ? ball.log_growth : -ball.log_growth;
    return of_p_[ball.p_inside] + of_q_[ball.q_inside] +
           (excess_ == 0 ? 1 : excess_) * (growth + offset_);
  }

 private:
  double excess_;
  double offset_;
  std::vector<double> of_p_;
  std::vector<double> of_q_;
};

// Single precision cannot tell repeated rows apart, nor near ones that are far from the origin.
bool SuitsBlockedSearch(const Pool& pool, const Points& points) {
  return points.rows() > kMostTreeDimensions && points.cwiseAbs().maxCoeff() < 200 &&
         CodeRows(pool, points.cols())->distinct > 0.99 * points.cols();
}

}  // namespace

Finding KnnDivergence(double order, const Sample& all_p, const Sample& all_q,
                      const EstimateOptions& options) {
  const int smaller = std::min(all_p.rows(), all_q.rows());
  const int most_rows =
      std::min<int64_t>(int64_t{smaller} * kLargestSizeRatio, std::max(all_p.rows(), all_q.rows()));
  const Sample p = all_p.AtMost(most_rows, options.seed);
  const Sample q = all_q.AtMost(most_rows, options.seed);
  Points points = Encode({&p, &q}, Encoding::kDistances);
  if (points.rows() == 0) return {};
  Jitter(points, options.seed);
  const PointsRef p_points = points.leftCols(p.rows());
  const PointsRef q_points = points.rightCols(q.rows());

  // With equal laws both samples then fill their balls at about the same radius.
  const double excess = std::abs(order - 1) < 1e-5 ? 0 : order - 1;
  const double wanted = std::max({options.neighbours + 0.0, 2.0, std::ceil(excess) + 2}) / smaller;
  const int from_p = std::min<double>(std::round(wanted * p.rows()), p.rows() - 1);
  const int from_q = std::min<double>(std::round(wanted * q.rows()), q.rows());
  const Terms term_of(excess, std::max(from_p, from_q), std::log(q.rows() / (p.rows() - 1.0)));
  // The local dimension is unbiased but noisy, and in a power its noise would not average out.
  const double most_dimensions = points.rows() * (excess > 0 ? 1 : 4);

  Eigen::ArrayXd terms(p.rows());
  const auto run = [&](int grain, const auto& search) {
    ParallelRanges(p.rows(), grain, options, "finding neighbours", [&](int begin, int end) {
      Eigen::MatrixXd to_p(from_p + 1, end - begin);  // Each row finds itself too.
      Eigen::MatrixXd to_q(from_q, end - begin);
      search(begin, to_p, to_q);
      for (int i = 0; i < end - begin; ++i) {
        terms[begin + i] =
            term_of(BallOf(Distances(&to_p(1, i), from_p), Distances(&to_q(0, i), from_q),
                           points.rows(), most_dimensions));
      }
    });
  };
  if (SuitsBlockedSearch({&p, &q}, points)) {
    const BlockedIndex of_p(p_points);
    const BlockedIndex of_q(q_points);
    run(240, [&](int begin, Eigen::MatrixXd& to_p, Eigen::MatrixXd& to_q) {
      NearestDistances(of_p, p_points.middleCols(begin, to_p.cols()), to_p);
      NearestDistances(of_q, p_points.middleCols(begin, to_p.cols()), to_q);
    });
  } else {
    KdTree of_p;
    KdTree of_q;
    ParallelFor(2, options, "building trees", [&](int task) {
      (task == 0 ? of_p : of_q) = KdTree(task == 0 ? p_points : q_points);
    });
    run(512, [&](int begin, Eigen::MatrixXd& to_p, Eigen::MatrixXd& to_q) {
      const PointsRef queries = of_p.points.middleCols(begin, to_p.cols());
      NearestDistances(of_p, Norm::kSquaredEuclidean, queries, to_p);
      NearestDistances(of_q, Norm::kSquaredEuclidean, queries, to_q);
    });
  }
  Finding finding = excess == 0 ? MeanOf(terms) : RenyiOf(terms, excess);
  if (most_rows < std::max(all_p.rows(), all_q.rows())) {
    finding.detail = absl::StrFormat("on %d random rows of the larger sample", most_rows);
  }
  if (points.rows() > kMostTreeDimensions) {
    finding.warnings.push_back(
        absl::StrFormat("Nearest neighbours are strongly biased in %d dimensions, unless the rows "
                        "lie near a surface of few.",
                        points.rows()));
  }
  return finding;
}

}  // namespace shiftcert::estimators
