#pragma once

#include <absl/status/statusor.h>

#include "shiftcert/core/row_profile.h"

// Theorem 10, corrected and tightened. One law both trains and tests, and lies within
// KL(true law || model class) <= gamma. `sigma2` is the loss's sub-Gaussian constant under the laws
// of the class, and `stability` holds each row's almost-sure beta_i for that same loss.
// Proof note: docs/proofs/theorem-10.md.
namespace shiftcert::bounds {

struct Theorem10Bound {
  double value = 0;      // shift + stability.
  double shift = 0;      // 2 sqrt(2 sigma2 gamma).
  double stability = 0;  // At least the upper quantile of sum_i beta_i Bernoulli(total_variation).
  double total_variation = 0;  // min(1, sqrt(gamma / 2)).
};

// If the excess risk under every law of the class is at most epsilon with probability
// 1 - base_delta, then under the true law it is at most epsilon + value with probability
// 1 - base_delta - stability_delta, for one look. Only `stability_delta` is spent here: pass half
// of the total for an even split.
//
// The quantile is exact for one group or a few small ones, and otherwise the lesser of a
// convolution rounded up to a grid and a Chernoff bound. Cost: at most 2e7 grid updates.
absl::StatusOr<Theorem10Bound> Theorem10Increment(double sigma2, double gamma,
                                                  const RowProfile& stability,
                                                  double stability_delta);

// Equation (21), which spends no delta: 2 sqrt(2 sigma2 gamma) + sum_i beta_i.
absl::StatusOr<double> Theorem10SureIncrement(double sigma2, double gamma,
                                              const RowProfile& stability);

// Equation (22) with Pinsker's inequality put right, for comparison: Theorem10Increment is smaller.
// The equation's delta / 2 is `stability_delta`.
absl::StatusOr<double> Theorem10Equation22(double sigma2, double gamma, const RowProfile& stability,
                                           double stability_delta);

}  // namespace shiftcert::bounds
