#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <limits>
#include <vector>

#include "shiftcert/bounds/rate_distortion.h"

namespace shiftcert::bounds {

struct WorstCaseProblem {
  LossTable loss;                                           // At most 64 hypotheses and 16 letters.
  double gamma = std::numeric_limits<double>::quiet_NaN();  // Bounds KL(mu_train || mu_test).
  double budget = std::numeric_limits<double>::quiet_NaN();  // Bounds I(W;S) / rows.
  // Theorem 11's losses. Their floors are computed exactly for each mu_train, from `rows`.
  std::vector<LossTable> auxiliary;
  int64_t rows = 1;
};

// The maximum lies between `searched` and `proved`. Only `proved` is a guarantee.
struct WorstCase {
  double proved = 0;
  double searched = 0;      // Attained at the laws below.
  bool is_maximum = false;  // Whether the two meet, to a millionth of the loss's spread.
  std::vector<double> mu_test;
  std::vector<double> mu_train;
};

// The largest D_2 over all pairs of laws within the KL budget. That problem is not concave, so a
// deterministic local search runs from several starts. Cost: up to 20,000 solves.
// Proof note: docs/proofs/rate-distortion.md.
absl::StatusOr<WorstCase> WorstCaseD2(const WorstCaseProblem& problem);

}  // namespace shiftcert::bounds
