#include "cells/generator.h"

#include <algorithm>
#include <cmath>

#include "common.h"

namespace shiftcert::estimators {

double Generator::Slope(double ratio) const {
  if (is_total_variation()) return ratio == 1 ? 0 : std::copysign(0.5, ratio - 1);
  const double excess = divergence_.order() - 1;
  return excess == 0 ? std::log(ratio) : std::expm1(excess * std::log(ratio)) / excess;
}

double Generator::operator()(double ratio) const {
  if (is_total_variation()) return std::abs(ratio - 1) / 2;
  const double order = divergence_.order();
  if (ratio == 0) return 1 / order;
  // Each form is free of cancellation in the order where the other is not.
  if (order < 0.5) {
    return (std::expm1(order * std::log(ratio)) / order - (ratio - 1)) / (order - 1);
  }
  return (ratio * Slope(ratio) - (ratio - 1)) / order;
}

Line Generator::Tangent(double ratio) const {
  const double slope = Slope(ratio);
  return {slope, (*this)(ratio)-ratio * slope};
}

double Generator::SlopeAtInfinity() const {
  if (is_total_variation()) return 0.5;
  return divergence_.order() < 1 ? 1 / (1 - divergence_.order()) : kInfinity;
}

double Generator::Term(double p, double q) const {
  if (q > 0) return q * (*this)(p / q);
  return p > 0 ? p * SlopeAtInfinity() : 0;
}

double Generator::Finish(double sum) const {
  if (is_total_variation()) return std::min(sum, 1.0);
  if (divergence_.family() == Divergence::Family::kChiSquared) return 2 * sum;
  const double order = divergence_.order();
  if (order == 1) return sum;
  return std::log1p(std::max(-1.0, order * (order - 1) * sum)) / (order - 1);
}

}  // namespace shiftcert::estimators
