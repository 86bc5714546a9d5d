#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "shiftcert/core/certificate.h"

namespace shiftcert {

// Estimates the expected gap of any learner, left as it is. Rows 2i and 2i + 1 form a pair, and a
// coin picks one of each pair for training; the estimate follows from how much the pair's loss
// difference tells about its coin. That is not I(W;Z_i), and it has a theorem of its own.
class Supersample {
 public:
  static absl::StatusOr<Supersample> Create(int64_t pairs, LossRange loss, uint64_t seed);

  // The rows to train on in run number `run`. One run is enough; more reduce the noise.
  std::vector<int64_t> TrainingRows(int64_t run) const;
  // `losses` are that run's final losses on all rows, in order.
  absl::Status Record(int64_t run, std::span<const double> losses);

  absl::StatusOr<Certificate> EstimateGap() const;

 private:
  static constexpr int kBins = 33;  // Odd, so that equal losses have a bin of their own.

  Supersample(int64_t pairs, LossRange loss, uint64_t seed)
      : pairs_(pairs), loss_(loss), seed_(seed) {}

  int64_t pairs_;
  LossRange loss_;
  uint64_t seed_;
  std::vector<int64_t> runs_;
  std::array<std::array<int64_t, 2>, kBins> counts_{};  // By loss difference, then by coin.
};

}  // namespace shiftcert
