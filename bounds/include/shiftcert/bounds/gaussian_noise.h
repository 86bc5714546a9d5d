#pragma once

#include <absl/status/statusor.h>

namespace shiftcert::bounds {

// What one step adds to I(W;Z_i), when each row joins the batch independently with probability
// `sampling_rate`, gradients are clipped, and their sum gets fresh Gaussian noise of
// `noise_multiplier` clip norms: at least KL((1-q) N(0,z^2) + q N(1,z^2) || N(0,z^2)).
// A rate of 1 gives 1 / (2 z^2), the cost of each batch that holds a row once, in a fixed order; k
// copies in one batch cost k^2 times that. No noise gives infinity. Steps add up.
// Cost: about 100 points of quadrature for z >= 1, and at most 3600.
// Proof note: docs/proofs/gaussian-noise.md.
absl::StatusOr<double> SubsampledGaussianInformation(double sampling_rate, double noise_multiplier);

}  // namespace shiftcert::bounds
