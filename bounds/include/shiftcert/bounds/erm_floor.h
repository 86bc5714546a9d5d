#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>

#include "shiftcert/bounds/rate_distortion.h"

// Lower bounds on v_n, the expected least mean of an auxiliary loss over n training rows, for use
// in Theorem 11. Proof note: docs/proofs/rate-distortion.md.
namespace shiftcert::bounds {

// v_n, rounded down, by summing over every histogram of `rows` rows. Hypotheses times histograms
// may be at most 4 million.
absl::StatusOr<double> ExactErmFloor(const LossTable& loss, std::span<const double> mu_train,
                                     int64_t rows);

// At most v_n with probability 1 - delta, for one look; a bound that uses it inherits that delta.
// `least_train_loss` is at most the GLOBAL minimum over hypotheses on `rows` independent rows: what
// a local optimiser reaches will not do. Replacing a row moves a loss by at most `spread`.
absl::StatusOr<double> ErmFloorFromData(double least_train_loss, double spread, int64_t rows,
                                        double delta);

}  // namespace shiftcert::bounds
