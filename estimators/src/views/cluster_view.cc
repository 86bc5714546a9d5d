#include "shiftcert/estimators/cluster_view.h"

#include <absl/strings/str_cat.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "random.h"
#include "views/pooling.h"

namespace shiftcert::estimators {
namespace {

// Points and centres are columns here.
using Eigen::MatrixXd;

template <class Centres, class Point>
int Nearest(const Centres& centres, const Point& point) {
  int nearest = 0;
  (centres.colwise() - point).colwise().squaredNorm().minCoeff(&nearest);
  return nearest;
}

// k-means++: each new centre is drawn with its squared distance from the earlier ones as weight.
MatrixXd SeedCentres(const MatrixXd& points, int wanted, Random& random) {
  std::vector<int> chosen = {random.Below(points.cols())};
  Eigen::RowVectorXd distance = Eigen::RowVectorXd::Constant(points.cols(), kInfinity);
  while (std::ssize(chosen) < wanted) {
    distance =
        distance.cwiseMin((points.colwise() - points.col(chosen.back())).colwise().squaredNorm());
    double left = distance.sum() * random.Uniform();
    if (!(left > 0)) break;
    int next = 0;
    for (; next + 1 < points.cols() && left > distance[next]; ++next) left -= distance[next];
    chosen.push_back(next);
  }
  return points(Eigen::seqN(0, points.rows()), chosen);
}

// Counts each centre's points, and returns their means.
MatrixXd Assign(const MatrixXd& points, const MatrixXd& centres, Eigen::VectorXd& counts) {
  MatrixXd means = MatrixXd::Zero(centres.rows(), centres.cols());
  counts.setZero(centres.cols());
  for (const auto& point : points.colwise()) {
    const int cell = Nearest(centres, point);
    means.col(cell) += point;
    ++counts[cell];
  }
  for (int cell = 0; cell < centres.cols(); ++cell) {
    means.col(cell) =
        counts[cell] > 0 ? (means.col(cell) / counts[cell]).eval() : centres.col(cell);
  }
  return means;
}

}  // namespace

absl::StatusOr<ClusterView> ClusterView::Fit(const Rows& rows, const ViewOptions& options,
                                             uint64_t seed) {
  Check check = CheckFit("ClusterView::Fit", rows.rows(), options);
  check.AtLeast("columns", rows.columns(), 1)
      .That(rows.categorical().empty(), "columns must not be categorical");
  MatrixXd points(rows.columns(), rows.rows());
  for (Eigen::Index row = 0; check.ok() && row < rows.rows(); ++row) {
    for (Eigen::Index column = 0; check.ok() && column < rows.columns(); ++column) {
      const double value = points(column, row) = rows(row, column);
      if (std::abs(value) < 1e100) continue;
      check.That(false, absl::StrCat("row ", row, ", column ", column), "lie in (-1e100, 1e100)",
                 value);
    }
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());

  const int64_t least = LeastRows(rows.rows(), options);
  Random random(seed);
  MatrixXd centres =
      SeedCentres(points, std::min<int64_t>(options.max_cells, rows.rows() / least), random);
  Eigen::VectorXd counts;
  for (int pass = 0; pass < 50; ++pass) {
    const MatrixXd means = Assign(points, centres, counts);
    if (means == centres) break;
    centres = means;
  }
  while (centres.cols() > 1) {
    Assign(points, centres, counts);
    int rarest = 0;
    if (counts.minCoeff(&rarest) >= least) break;
    centres.col(rarest) = centres.rightCols<1>().eval();
    centres.conservativeResize(Eigen::NoChange, centres.cols() - 1);
  }
  return ClusterView(
      {static_cast<int>(centres.rows()), {centres.data(), centres.data() + centres.size()}});
}

absl::StatusOr<ClusterView> ClusterView::FromState(State state) {
  SHIFTCERT_RETURN_IF_ERROR(
      Check("ClusterView::FromState")
          .That(state.dimensions > 0 && !state.centres.empty() &&
                    state.centres.size() % state.dimensions == 0,
                "centres must hold a positive multiple of `dimensions` values")
          .That(std::ranges::all_of(state.centres, [](double x) { return std::isfinite(x); }),
                "centres must be finite")
          .status());
  return ClusterView(std::move(state));
}

std::optional<int> ClusterView::Cell(std::span<const double> row) const {
  const Eigen::Map<const Eigen::VectorXd> point(row.data(), row.size());
  if (point.size() != state_.dimensions || !point.allFinite()) return std::nullopt;
  return Nearest(Eigen::Map<const MatrixXd>(state_.centres.data(), state_.dimensions, cells()),
                 point);
}

}  // namespace shiftcert::estimators
