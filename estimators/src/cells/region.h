#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "shiftcert/estimators/cell_counts.h"
#include "shiftcert/estimators/cell_divergence.h"

// Confidence regions for the law of a multinomial. Derived in docs/proofs/cell-divergence.md.
namespace shiftcert::estimators {

struct CellRange {
  double observed = 0;
  double low = 0;
  double high = 1;
};

// All the low ends hold but with probability `low_delta`, and all the high ends but with
// `high_delta`.
absl::StatusOr<std::vector<CellRange>> CellRanges(const CellCounts& counts, double low_delta,
                                                  double high_delta, Looks looks);

// With probability 1 - delta, bounds the sum of rows * KL(frequencies || law) over the samples,
// which must be independent.
double RegionRadius(std::span<const CellCounts* const> samples, double delta, Looks looks);

}  // namespace shiftcert::estimators
