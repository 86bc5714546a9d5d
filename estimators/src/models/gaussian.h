#pragma once

#include <Eigen/Core>

#include "finding.h"
#include "samples/encoding.h"
#include "shiftcert/estimators/estimate.h"

// Estimates under normal laws. Covariances are shrunk by (columns / (columns + rows))^2, which
// matters only when rows are scarce. What the same formula gives on shuffled rows is its bias, and
// is taken off.
namespace shiftcert::estimators {

inline constexpr char kNotNormal[] =
    "The rows do not pass tests of normality, so this may be far off.";

struct Moments {
  explicit Moments(const PointsRef& points);
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;
};

// Minus half the sum of ln(1 - r^2) over the canonical correlations r.
Finding GaussianInformation(const Points& x, const Points& y, const EstimateOptions& options);

// The first `p_rows` points are the sample of p.
Finding GaussianDivergence(double order, const Points& points, int p_rows,
                           const EstimateOptions& options);

// Whether the skewness and kurtosis of each column, and Mardia's kurtosis, fit a normal law.
bool LooksNormal(const PointsRef& points);

}  // namespace shiftcert::estimators
