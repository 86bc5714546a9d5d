#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <optional>

// When more data stops paying. Each answer inverts a bound, so it says what is enough for that
// bound, not what is necessary. An empty answer means that nothing reaches the target: no shift,
// or no number of rows up to 1e15. Proof note: docs/proofs/planning.md.
namespace shiftcert::bounds {

using RowsNeeded = std::optional<int64_t>;

// The fewest training rows at which Corollary1Gap is at most `target`. `information` must bound
// I(W;S) at that number of rows.
absl::StatusOr<RowsNeeded> RowsForGap(double sigma2, double gamma, double information,
                                      double target);

// The fewest rows at which information / rows <= gamma. From there on, no amount of data lowers
// Corollary1Gap by more than a factor of sqrt(2).
absl::StatusOr<RowsNeeded> RowsWhereShiftDominates(double gamma, double information);

// The largest KL(train || deploy) at which Corollary1Gap is at most `target`.
absl::StatusOr<std::optional<double>> LargestShiftForGap(double sigma2, double information,
                                                         int64_t rows, double target);

// The largest KL(train || deploy) that cannot carry a risk of at most `risk` above `limit`, for a
// loss in [0, 1].
absl::StatusOr<std::optional<double>> LargestShiftForRisk(double risk, double limit);

// The fewest held-out rows at which ChernoffKlUpper, carried across `gamma`, is at most `target`,
// if their mean loss turns out to be `mean_loss`.
absl::StatusOr<RowsNeeded> HoldoutRowsForRisk(double mean_loss, double gamma, double target,
                                              double delta);

// Maps a number of rows to an upper bound that does not rise with it.
using FallingBound = std::function<double(int64_t rows)>;

// Sample complexity under misspecification: from this many rows on, Theorem 10 keeps the excess
// risk within `target` with probability 1 - delta. `base_excess` is epsilon(delta / 2), and
// `total_stability` is rows times the largest beta_i.
absl::StatusOr<RowsNeeded> RowsUnderMisspecification(double sigma2, double gamma,
                                                     const FallingBound& base_excess,
                                                     const FallingBound& total_stability,
                                                     double target, double delta);

}  // namespace shiftcert::bounds
