#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>

// Bounds IN EXPECTATION for losses with any tail. Each searches over a slope t, and every slope
// gives a valid bound. Cost: about 250 calls of the cumulant bound.
// Proof note: docs/proofs/cumulant-bounds.md.
namespace shiftcert::bounds {

// Maps t > 0 to an upper bound on ln E exp(t X), or to infinity, for a variable X of mean 0.
using CumulantBound = std::function<double(double t)>;

// sigma2 t^2 / 2. Theorem3Gap needs only the lower tail of the loss, so there a loss that is never
// negative, such as squared error or cross-entropy, may pass its largest second moment in
// deployment. The lower bounds need the upper tail, which no second moment bounds.
absl::StatusOr<CumulantBound> SubGaussianCumulant(double sigma2);

// variance t^2 / (2 (1 - scale t)), for t < 1 / scale.
absl::StatusOr<CumulantBound> SubGammaCumulant(double variance, double scale);

// The least bound that holds for every variable within an interval of this width.
absl::StatusOr<CumulantBound> BoundedCumulant(double width);

// Theorem 3: the expected gap is at most inf_t (gamma + information / rows + cumulant(t)) / t.
// X is L_mu(w) - loss(w, Z) in deployment, for every w; `information` bounds I(W;S), and `gamma`
// bounds KL(train || deploy).
absl::StatusOr<double> Theorem3Gap(const CumulantBound& cumulant, double gamma, double information,
                                   int64_t rows);

// LOWER bounds on the expected gap, given `independent_gap` = D_3(0), the gap of an output that has
// the same law but ignores the data. X is loss(W, z) minus its mean over that law, for every z.

// Theorem 6, tightened: independent_gap - inf_t (information / rows + cumulant(t)) / t.
absl::StatusOr<double> Theorem6Lower(const CumulantBound& cumulant, double independent_gap,
                                     double information, int64_t rows);

// The paper's two looser forms. In Corollary 2, X is sub-Gaussian with constant alpha2.
absl::StatusOr<double> Theorem6Equation42(const CumulantBound& cumulant, double independent_gap,
                                          double information, int64_t rows);
absl::StatusOr<double> Corollary2Lower(double alpha2, double independent_gap, double information,
                                       int64_t rows);

}  // namespace shiftcert::bounds
