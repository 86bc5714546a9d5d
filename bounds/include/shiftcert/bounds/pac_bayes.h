#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

// Bounds on the risk under the TRAINING law, for a loss in [0, 1] and independent rows. Each holds
// with probability 1 - delta for all predictors at once, so one may be chosen after seeing the
// rows. To cross a shift, pass the result to KlInverseUpper with KL(train || deploy); adding the
// shift to the complexity instead is false. Proof note: docs/proofs/pac-bayes.md.
namespace shiftcert::bounds {

// Bounds the risk of the randomised predictor Q, not of its mean weights:
// KlInverseUpper(train_risk, (KL(Q || P) + ln(2 sqrt(rows) / delta)) / rows).
// `train_risk` bounds Q's mean loss on the rows. The prior P must not depend on those rows.
absl::StatusOr<double> PacBayesKl(double train_risk, double kl_posterior_prior, int64_t rows,
                                  double delta);

// Bounds the risk of weights whose word, in a prefix code fixed beforehand, takes `code_nats`
// (bits times ln 2): KlInverseUpper(train_risk, (code_nats + ln(1 / delta)) / rows).
absl::StatusOr<double> Occam(double train_risk, double code_nats, int64_t rows, double delta);

}  // namespace shiftcert::bounds
