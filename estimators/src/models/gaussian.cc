#include "models/gaussian.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "common.h"
#include "linear_algebra.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kShuffles = 4;

double Shrinkage(double columns, double rows) {
  return std::max(Square(columns / (columns + rows)), 1e-12);
}

MatrixXd TowardsDiagonal(const MatrixXd& covariance, double rows) {
  MatrixXd shrunk = covariance * (1 - Shrinkage(covariance.rows(), rows));
  shrunk.diagonal() = covariance.diagonal();
  return shrunk;
}

double LogDeterminant(const MatrixXd& covariance) { return Whitening(covariance).log_determinant; }

// `formula` takes an order of the rows, which is empty for their true one.
template <class Formula>
Finding LessItsBias(int rows, const EstimateOptions& options, const Formula& formula) {
  std::array<double, kShuffles + 1> values{};
  ParallelFor(values.size(), options, "fitting normal laws", [&](int run) {
    values[run] =
        formula(run == 0 ? std::vector<int>() : Random(options.seed, run).Permutation(rows));
  });
  Finding finding{values[0]};
  for (int run = 1; run <= kShuffles; ++run) {
    if (std::isfinite(values[run])) finding.value -= values[run] / kShuffles;
  }
  return finding;
}

double NormalRenyi(double order, const VectorXd& gap, const MatrixXd& p, const MatrixXd& q) {
  const bool kl = std::abs(order - 1) < 1e-5;
  const Whitening blend(kl ? q : order * q + (1 - order) * p);
  if (std::isnan(blend.log_determinant)) return kInfinity;
  const double distance = Product(blend.matrix, gap).squaredNorm();
  if (kl) {
    return (distance + blend.Precision().cwiseProduct(p).sum() - gap.size() +
            blend.log_determinant - LogDeterminant(p)) /
           2;
  }
  const double mixed = (1 - order) * LogDeterminant(p) + order * LogDeterminant(q);
  return (order * distance - (blend.log_determinant - mixed) / (order - 1)) / 2;
}

}  // namespace

Moments::Moments(const PointsRef& points) : mean(points.rowwise().mean()) {
  const Points centred = points.colwise() - mean;
  covariance = OuterProducts(centred, centred) / (points.cols() - 1);
}

Finding GaussianInformation(const Points& x, const Points& y, const EstimateOptions& options) {
  if (x.rows() == 0 || y.rows() == 0) return {};
  const int rows = x.cols();
  const auto whiten = [&](const Points& points) {
    const Moments moments(points);
    return Product(Whitening(TowardsDiagonal(moments.covariance, rows)).matrix,
                   points.colwise() - moments.mean);
  };
  const Points white_x = whiten(x.rows() <= y.rows() ? x : y);
  const Points white_y = whiten(x.rows() <= y.rows() ? y : x);
  const double kept = (1 - Shrinkage(x.rows() + y.rows(), rows)) / (rows - 1);
  return LessItsBias(rows, options, [&](const std::vector<int>& order) {
    // Its singular values are the canonical correlations.
    const MatrixXd cross = kept * (order.empty() ? OuterProducts(white_x, white_y)
                                                 : OuterProducts(Choose(white_x, order), white_y));
    const VectorXd squares = SymmetricSpectrum(OuterProducts(cross, cross)).values;
    return -(1 - squares.array()).max(1e-12).log().sum() / 2;
  });
}

Finding GaussianDivergence(double order, const Points& points, int p_rows,
                           const EstimateOptions& options) {
  if (points.rows() == 0) return {};
  const int q_rows = points.cols() - p_rows;
  const double shrinkage = Shrinkage(points.rows(), std::min(p_rows, q_rows));
  const Moments pooled(points);
  // In these coordinates the pooled covariance, which both are shrunk towards, is the identity.
  const Points white = Product(Whitening(TowardsDiagonal(pooled.covariance, points.cols())).matrix,
                               points.colwise() - pooled.mean);
  const auto shrunk = [&](const Moments& moments) {
    MatrixXd covariance = (1 - shrinkage) * moments.covariance;
    covariance.diagonal().array() += shrinkage;
    return covariance;
  };
  Finding finding = LessItsBias(points.cols(), options, [&](const std::vector<int>& rows) {
    const Points shuffled = Choose(white, rows);
    const Moments p((rows.empty() ? white : shuffled).leftCols(p_rows));
    const Moments q((rows.empty() ? white : shuffled).rightCols(q_rows));
    return NormalRenyi(order, p.mean - q.mean, shrunk(p), shrunk(q));
  });
  if (!LooksNormal(points.leftCols(p_rows)) || !LooksNormal(points.rightCols(q_rows))) {
    finding.warnings.emplace_back(kNotNormal);
  }
  if (std::isinf(finding.value)) {
    finding.warnings.emplace_back(
        "The first normal law is so much wider than the second that this order is infinite.");
  }
  return finding;
}

bool LooksNormal(const PointsRef& points) {
  const double rows = points.cols();
  const double columns = points.rows();
  if (columns == 0 || rows < 4 * columns) return columns == 0;
  const Moments moments(points);
  const Points centred = points.colwise() - moments.mean;
  // In standard errors. Wide, since these statistics are far from normal themselves.
  const double limit = 3.5 + std::log(columns + 1) / 2;
  for (int column = 0; column < points.rows(); ++column) {
    const Eigen::ArrayXd z = centred.row(column) / std::sqrt(moments.covariance(column, column));
    if (!(std::abs(z.cube().mean()) < limit * std::sqrt(6 / rows) &&
          std::abs(z.square().square().mean() - 3) < limit * std::sqrt(24 / rows))) {
      return false;
    }
  }
  const Points white = Product(Whitening(moments.covariance * (1 - 1 / rows)).matrix, centred);
  const double kurtosis = white.colwise().squaredNorm().array().square().mean();
  const double expected = columns * (columns + 2);
  return std::abs(kurtosis - expected * (rows - 1) / (rows + 1)) <
         4 * std::sqrt(8 * expected / rows);
}

}  // namespace shiftcert::estimators
