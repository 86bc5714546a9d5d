#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

// One-sided confidence bounds on the risk of a model that was fixed before the rows were drawn.
// Each fails with probability at most delta, for one look at a sample whose size was fixed
// beforehand. No rows give the trivial bound. Proof note: docs/proofs/holdout.md.
namespace shiftcert::bounds {

// Exact binomial bounds on the error rate, from independent rows. Neither crosses errors / rows.
// Cost: O(sqrt(errors)).
absl::StatusOr<double> ClopperPearsonUpper(int64_t errors, int64_t rows, double delta);
absl::StatusOr<double> ClopperPearsonLower(int64_t errors, int64_t rows, double delta);

// Exact bounds on the NUMBER of errors among `population` rows, of which `sampled` were drawn
// uniformly without replacement. The rows need not be independent.
// Cost: O(sqrt(errors) log(population)).
absl::StatusOr<int64_t> HypergeometricUpper(int64_t errors, int64_t sampled, int64_t population,
                                            double delta);
absl::StatusOr<int64_t> HypergeometricLower(int64_t errors, int64_t sampled, int64_t population,
                                            double delta);

// Chernoff's bounds on the mean of a loss in [0, 1], from rows that are independent or were drawn
// uniformly without replacement: the kl inverses of `mean_loss` at ln(1 / delta) / rows.
absl::StatusOr<double> ChernoffKlUpper(double mean_loss, int64_t rows, double delta);
absl::StatusOr<double> ChernoffKlLower(double mean_loss, int64_t rows, double delta);

// Maurer and Pontil's bounds on the mean of a loss in [0, 1], from independent rows. They beat
// Chernoff's when the loss varies little. `sample_variance` has the divisor rows - 1.
absl::StatusOr<double> EmpiricalBernsteinUpper(double mean_loss, double sample_variance,
                                               int64_t rows, double delta);
absl::StatusOr<double> EmpiricalBernsteinLower(double mean_loss, double sample_variance,
                                               int64_t rows, double delta);

}  // namespace shiftcert::bounds
