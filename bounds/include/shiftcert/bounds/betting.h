#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

// Tests and bounds that survive any number of looks and any stopping rule. Both classes average
// the wealth of 32 constant bets, take fixed memory, and need a lock if shared between threads.
// Whoever stores a state tags it with a kind and a version. Proof note: docs/proofs/betting.md.
namespace shiftcert::bounds {

// Evidence against the claim that each value's mean, given the past, is AT MOST its null mean.
// If the claim holds, log_wealth() ever reaches ln(1 / delta) with probability at most delta.
// To test "at least" for a loss in [0, 1], add 1 - loss against 1 - mean.
class BettingTest {
 public:
  // `value` is finite and at least 0; it needs no upper limit, so it may be importance-weighted.
  // `null_mean` may change from call to call, but must not depend on this value.
  // Cost: 32 logarithms.
  absl::Status Add(double value, double null_mean);

  // The logarithm of the e-value. It starts at 0 and may fall as well as rise.
  double log_wealth() const;

  // 32 finite numbers.
  std::vector<double> State() const { return {log_wealths_.begin(), log_wealths_.end()}; }
  static absl::StatusOr<BettingTest> FromState(std::span<const double> state);

 private:
  std::array<double, 32> log_wealths_{};
};

// Bounds on the mean of a loss in [0, 1] whose mean, given the past, never changes. For a delta
// fixed beforehand, Upper(delta) ever falls below that mean with probability at most delta, and
// likewise Lower(delta) above it; so the best value seen so far may be kept.
class ConfidenceSequence {
 public:
  // Cost: O(1).
  absl::Status Add(double loss);
  // Adds another stream's rows, which must be different rows with the same mean. The guarantee
  // needs the rows of all streams to form one sequence whose order does not depend on their losses.
  void Merge(const ConfidenceSequence& other);

  // Cost: about a thousand logarithms for each distinct loss, of at most 65.
  absl::StatusOr<double> Upper(double delta) const;
  absl::StatusOr<double> Lower(double delta) const;
  int64_t rows() const;

  // 65 finite numbers.
  std::vector<double> State() const { return {weights_.begin(), weights_.end()}; }
  static absl::StatusOr<ConfidenceSequence> FromState(std::span<const double> state);

 private:
  // Each loss is shared between its two neighbours on the grid 0, 1/64, ..., 1.
  std::array<double, 65> weights_{};
};

}  // namespace shiftcert::bounds
