#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

#include "shiftcert/core/row_profile.h"

// Upper bounds that hold IN EXPECTATION over training sets of independent rows; they say nothing
// of one run. The gap is the risk in deployment minus the final weights' loss on all training
// rows. `gamma` bounds KL(train || deploy), `sigma2` is the loss's sub-Gaussian constant in
// deployment (1/4 for a loss in [0, 1]), and information and gamma may be infinite.
// Cost: O(groups). Proof note: docs/proofs/expected-gap.md.
namespace shiftcert::bounds {

// sqrt(2 sigma2 (gamma + information / rows)), where `information` bounds I(W;S). Theorem 1 is the
// case gamma = 0.
absl::StatusOr<double> Corollary1Gap(double sigma2, double gamma, double information, int64_t rows);

// The mean of sqrt(2 sigma2 (gamma + I_i)), where `information` bounds each I(W;Z_i). Theorem 4 is
// the case gamma = 0.
absl::StatusOr<double> Theorem5Gap(double sigma2, double gamma, const RowProfile& information);

// The same for a loss in [0, 1]: the mean of max_p [KlInverseUpper(p, gamma + I_i) - p]. It is at
// most 1, and no more than Theorem5Gap at sigma2 = 1/4.
absl::StatusOr<double> Theorem5UnitGap(double gamma, const RowProfile& information);

// The expected risk in deployment of a loss in [0, 1]: KlInverseUpper(train_risk, gamma + mean
// I_i). `train_risk` bounds the EXPECTED training loss; at one run's loss this is an estimate.
absl::StatusOr<double> Theorem5KlRisk(double train_risk, double gamma,
                                      const RowProfile& information);

}  // namespace shiftcert::bounds
