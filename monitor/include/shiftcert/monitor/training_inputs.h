#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "shiftcert/core/quantities.h"

// Inputs for Theorems 5 and 10 where no hook can prove them. None leads to a certified result.
namespace shiftcert {

// The least sigma^2 that fits the sample's own moment-generating function.
absl::StatusOr<SubGaussianConstant> EstimateSubGaussian(std::span<const double> losses);

// The largest gradient norm seen: a lower estimate of the supremum.
absl::StatusOr<LipschitzConstant> EstimateLipschitz(std::span<const double> row_gradient_norms);

// 2 L^2 / (lambda n), on your word that the weights exactly minimise a convex mean loss plus
// (lambda / 2) |w|^2.
absl::StatusOr<RowStability> ExactMinimiserStability(const LipschitzConstant& lipschitz,
                                                     double lambda, int64_t rows);

// Trains from the same seed, with the given row (if any) replaced by a fresh one, and returns the
// losses at probe points that stay the same from call to call.
using TwinRun = std::function<absl::StatusOr<std::vector<double>>(std::optional<int64_t> replaced)>;

// The largest change that replacing one of `tried_rows` made at any probe, taken for every row.
// Trains once more than there are tried rows.
absl::StatusOr<RowStability> EstimateStabilityByTwins(const TwinRun& train, int64_t rows,
                                                      std::span<const int64_t> tried_rows);

}  // namespace shiftcert
