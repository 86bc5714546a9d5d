#pragma once

#include <cmath>

#include "coin_sum.h"
#include "numerics.h"

namespace shiftcert::bounds {

// The paper's f(2 delta), with `total_variation` where it prints sqrt(gamma) / 2.
inline double Equation22(double sigma2, double gamma, const RowProfile& stability, double delta,
                         double total_variation) {
  if (gamma == kInfinity) return kInfinity;
  const double radius = SubGaussianRadius(sigma2, gamma - std::log(delta));
  const double slope = radius / sigma2;
  const double stable = RoundUp(CoinSumCumulant(stability, total_variation, slope) / slope,
                                16 + static_cast<double>(stability.size()));
  return std::isnan(stable) ? kInfinity : SubGaussianRadius(sigma2, gamma) + radius + stable;
}

}  // namespace shiftcert::bounds
