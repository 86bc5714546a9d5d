#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

#include "shiftcert/core/loss_range.h"

namespace shiftcert {

struct NoisePlan {
  double gap = 0;  // The Theorem 5 gap to reach, without shift.
  LossRange loss;
  // For fixed batches, leave the rate at 1 and count as steps the times that a row is used.
  double sampling_rate = 1;
  int64_t steps = 0;
};

// The least noise multiplier, to within 0.01%, whose certified gap is at most plan.gap.
absl::StatusOr<double> NoiseMultiplierFor(const NoisePlan& plan);

}  // namespace shiftcert
