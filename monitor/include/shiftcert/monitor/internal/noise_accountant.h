#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>
#include <vector>

#include "shiftcert/core/row_profile.h"

namespace shiftcert::internal {

// Upper bounds on I(W;Z_i) for clipped, noised steps, provided that the caller really took the
// steps that it reports. Proof note: docs/proofs/gaussian-noise.md.
class NoiseAccountant {
 public:
  explicit NoiseAccountant(int64_t rows) : rows_(rows) {}

  absl::Status AddPoissonStep(double sampling_rate, double noise_multiplier);
  absl::Status AddFixedStep(std::span<const int64_t> batch, double noise_multiplier);

  RowProfile Information() const;
  double mean_information() const { return shared_ + own_total_ / static_cast<double>(rows_); }

  template <class Archive>
  void Exchange(Archive& archive) {
    archive.Field("information_shared", shared_);
    archive.Field("information_own", own_);
    archive.Field("information_own_total", own_total_);
    archive.Require(own_.empty() || std::ssize(own_) == rows_, "information_own");
  }

 private:
  struct PoissonCost {
    double sampling_rate = -1;
    double noise_multiplier = -1;
    double nats = 0;
  };

  int64_t rows_;
  double shared_ = 0;        // From Poisson steps, which cost every row the same.
  std::vector<double> own_;  // From fixed batches; empty until there is one.
  double own_total_ = 0;
  PoissonCost last_;
};

}  // namespace shiftcert::internal
