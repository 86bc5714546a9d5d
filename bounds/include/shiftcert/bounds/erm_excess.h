#pragma once

#include <absl/status/statusor.h>

#include "shiftcert/bounds/tail_gap.h"

// Theorem 9, corrected. Proof note: docs/proofs/theorem-9.md.
namespace shiftcert::bounds {

struct Theorem9Bound {
  double value = 0;  // The sum of the two radii.
  // R(2 ln 1/delta_1): how far the best hypothesis's training loss may lie above its risk.
  double best_radius = 0;
  // R(J + 3 ln 1/delta_2): how far the chosen one's training loss may lie below its risk.
  double chosen_radius = 0;
};

// With probability at least 1 - delta, for one look, the risk in deployment of an EXACT minimiser
// of the training loss exceeds the least risk in its class by at most `value`. Each radius gets
// half of delta.
absl::StatusOr<Theorem9Bound> Theorem9Excess(const Renyi2Setting& setting, double delta);

// The same at the best split of delta. The setting must not depend on the training set.
absl::StatusOr<Theorem9Bound> Theorem9ExcessBestSplit(const Renyi2Setting& setting, double delta);

}  // namespace shiftcert::bounds
