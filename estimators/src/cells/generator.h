#pragma once

#include "shiftcert/estimators/divergence.h"

namespace shiftcert::estimators {

// The line r -> on_p * r + on_q, which q turns into on_p * p + on_q * q for the ratio r = p / q.
struct Line {
  double on_p = 0;
  double on_q = 0;
};

// The convex f with f(1) = 0 = f'(1) such that a divergence rises with the sum of q f(p / q).
// Except for total variation, f''(1) = 1. The order must be finite.
class Generator {
 public:
  explicit Generator(Divergence divergence) : divergence_(divergence) {}

  double operator()(double ratio) const;
  Line Tangent(double ratio) const;
  double SlopeAtInfinity() const;
  // q f(p / q), with its limit at q = 0.
  double Term(double p, double q) const;
  // From the sum of terms to the divergence.
  double Finish(double sum) const;

  bool is_total_variation() const {
    return divergence_.family() == Divergence::Family::kTotalVariation;
  }

 private:
  double Slope(double ratio) const;

  Divergence divergence_;
};

}  // namespace shiftcert::estimators
