#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "shiftcert/core/internal/checks.h"

// Unchecked arithmetic that the bounds share.
namespace shiftcert::bounds {

using ::shiftcert::internal::Check;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// Counts up to this are exact as doubles, with room for sums.
inline constexpr int64_t kMaxCount = 1'000'000'000'000'000;

// Move a result outward by more than `roundings` operations can have moved it inward.
inline double RoundUp(double x, double roundings = 16) {
  return x * (1 + std::copysign(roundings * kEpsilon, x));
}
inline double RoundDown(double x, double roundings = 16) { return -RoundUp(-x, roundings); }

// At least sqrt(2 sigma2 nats), without overflow or underflow on the way.
inline double SubGaussianRadius(double sigma2, double nats) {
  return RoundUp(std::sqrt(2.0) * std::sqrt(sigma2) * std::sqrt(nats));
}

// a ln(a / b) + b - a, which is never negative. The caller supplies b - a without cancellation.
double Deviance(double a, double b, double b_minus_a);

double Kl(double p, double q);
double KlUpper(double p, double budget);
double KlLower(double p, double budget);

// At least ln E exp(t (X - E X)), for every X in [0, 1] and t > 0.
double UnitCumulant(double t);

// Requires non-negative weights that sum to 1 within 1e-6, and returns their sum.
double CheckLaw(Check& check, std::string_view name, std::span<const double> law);

}  // namespace shiftcert::bounds
