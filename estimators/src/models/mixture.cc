#include "models/mixture.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "common.h"
#include "linear_algebra.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::MatrixXd;

constexpr double kRidge = 1e-5;

ArrayXd LogSumOfRows(const ArrayXXd& logs) {
  ArrayXd top = logs.col(0);
  for (const auto& column : logs.colwise()) top = top.max(column);
  ArrayXd sum = ArrayXd::Zero(logs.rows());
  for (const auto& column : logs.colwise()) sum += (column - top).max(-50).exp();
  return top + sum.log();
}

}  // namespace

ArrayXd LogStudentDensity(const ArrayXd& distances, int dimensions, double degrees) {
  if (std::isinf(degrees)) return -(distances + dimensions * std::log(2 * std::numbers::pi)) / 2;
  const double power = (degrees + dimensions) / 2;
  return LogGamma(power) - LogGamma(degrees / 2) -
         dimensions * std::log(degrees * std::numbers::pi) / 2 -
         power * (1 + distances / degrees).log();
}

Mixture::Mixture(const Points& points, double degrees, const EstimateOptions& options)
    : degrees_(degrees),
      components_{{1, Eigen::VectorXd::Zero(points.rows()),
                   MatrixXd::Identity(points.rows(), points.rows())}} {
  Fit(points, options);
}

ArrayXd Mixture::LogJoint(const Component& component, const PointsRef& points, int first,
                          ArrayXd& distances) const {
  const int size = points.rows();
  const Whitening whitening(component.scatter.block(first, first, size, size));
  // With a row per point, the sums of squares run down whole columns.
  const MatrixXd centred = (points.colwise() - component.mean.segment(first, size)).transpose();
  distances = OuterProducts(centred, whitening.matrix).rowwise().squaredNorm();
  return LogStudentDensity(distances, size, degrees_) +
         (std::log(component.weight) - whitening.log_determinant / 2);
}

ArrayXd Mixture::LogDensity(const PointsRef& points, int first) const {
  ArrayXXd logs(points.cols(), components());
  ArrayXd distances;
  for (int index = 0; index < components(); ++index)
    logs.col(index) = LogJoint(components_[index], points, first, distances);
  return LogSumOfRows(logs);
}

void Mixture::Fit(const Points& points, const EstimateOptions& options) {
  const int size = points.rows();
  const bool normal = std::isinf(degrees_);
  ArrayXXd logs(points.cols(), components());
  std::vector<ArrayXd> distances(components());
  double previous = -kInfinity;
  for (int step = 0; step < 60; ++step) {
    ParallelFor(components(), options, "", [&](int index) {
      logs.col(index) = LogJoint(components_[index], points, 0, distances[index]);
    });
    const ArrayXd density = LogSumOfRows(logs);
    // Freshly split components part slowly at first.
    const bool settled = density.mean() - std::exchange(previous, density.mean()) < 3e-4;
    if (settled && step >= (components() > 1 ? 15 : 1)) break;
    ParallelFor(components(), options, "", [&](int index) {
      ArrayXd weights = (logs.col(index) - density).max(-50).exp();
      Component& component = components_[index];
      component.weight = weights.mean();
      if (!normal) weights *= (degrees_ + size) / (degrees_ + distances[index]);
      // Components that hold next to no weight at a point skip it.
      std::vector<int> held;
      for (int row = 0; row < weights.size(); ++row) {
        if (weights[row] > 1e-5 * component.weight || components() == 1) held.push_back(row);
      }
      const ArrayXd shares = weights(held) / weights.sum();
      Points own = Choose(points, held);
      component.mean = Product(own, shares.matrix());
      own = (own.colwise() - component.mean) * shares.sqrt().matrix().asDiagonal();
      component.scatter = OuterProducts(own, own);
      // A slight pull towards unit scale keeps small components from collapsing.
      component.scatter.diagonal().array() += kRidge + 0.1 / (1 + component.weight * points.cols());
    });
  }
}

void Mixture::Grow(const Points& points, const EstimateOptions& options) {
  const int last = points.rows() - 1;
  for (int index = components() - 1; index >= 0; --index) {
    Component half = components_[index];
    if (half.weight * points.cols() < 10.0 * points.rows()) continue;
    const Spectrum spectrum = SymmetricSpectrum(half.scatter);
    const Eigen::VectorXd step =
        0.8 * std::sqrt(spectrum.values[last]) * spectrum.vectors.col(last);
    half.weight /= 2;
    half.scatter -= OuterProducts(step, step);
    components_[index] = {half.weight, half.mean - step, half.scatter};
    components_.push_back({half.weight, half.mean + step, half.scatter});
  }
  Fit(points, options);
}

}  // namespace shiftcert::estimators
