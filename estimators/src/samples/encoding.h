#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "samples/sample.h"

// From the caller's rows to points: the COLUMNS of a matrix of finite numbers. One map serves every
// sample of a pool, constant columns are dropped, and no information is lost.
namespace shiftcert::estimators {

using Points = Eigen::MatrixXd;
using PointsRef = Eigen::Ref<const Points>;

enum class Encoding {
  // Robustly scaled, with far tails drawn in. Categories and missing values lie well apart.
  kDistances,
  // Numbers likewise. Missing values and the commonest categories get indicators of their own.
  kFeatures,
  // As kFeatures, but affine in the numbers.
  kLinear,
};

Points Encode(const Pool& pool, Encoding encoding);

enum class Ties { kKeep, kBreak };

// Each column's ranks, as quantiles of the standard normal law. Missing values rank lowest.
Points NormalScores(const Sample& sample, Ties ties, uint64_t seed);

// Adds independent noise of this width, which changes no divergence between atoms, and turns each
// into a tiny cloud that neighbours can be counted in.
inline constexpr double kJitter = 1e-9;
void Jitter(Points& points, uint64_t seed);

Points Stack(const Points& top, const Points& bottom);
Points Choose(const PointsRef& points, std::span<const int> which);

}  // namespace shiftcert::estimators
