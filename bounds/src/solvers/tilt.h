#pragma once

#include "solvers/tables.h"

namespace shiftcert::bounds {

// The channel P(w | z) = weights[w] ratio(w, z), proportional to
// weights[w] exp(gain(w, z) / temperature). Every optimal channel has this form.
struct Tilt {
  // Exponents are taken from each column's largest, so nothing overflows at any temperature.
  void Compute(const Matrix& gain, const Vector& law, const Vector& weights, double temperature);

  Matrix ratio;
  Matrix log_ratio;
  Vector load;                // The mean ratio of each hypothesis: P(w) / weights[w].
  Vector column_information;  // KL(P(. | z) || weights).
  double information = 0;     // Its mean, which is at least I(W;Z).
  // The mean of f(z) = temperature ln sum_w weights[w] exp(gain(w, z) / temperature).
  double potential = 0;
};

// The mean of table(W, Z) under the tilted channel.
double MeanUnder(const Tilt& tilt, const Matrix& table, const Vector& law, const Vector& weights);

// More than rounding can lower a dual value whose terms add up to `magnitude`.
inline double DualAllowance(const Matrix& gain, double magnitude) {
  return 4 * kEpsilon * static_cast<double>(gain.rows() + gain.cols() + 16) * magnitude;
}

}  // namespace shiftcert::bounds
