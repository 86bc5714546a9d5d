#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>
#include <vector>

#include "shiftcert/core/row_profile.h"

namespace shiftcert::internal {

// Facts that hold for every row and for all weights within `radius` of the origin.
struct ConvexLoss {
  double lipschitz = 0;
  double smoothness = 0;
  double radius = 0;
  double loss_at_origin = 0;  // An upper bound. The loss is never negative.
};

// Follows projected SGD with weight decay on a convex loss. A step costs O(batch log batch).
// Proof note: docs/proofs/convex-sgd.md.
class StabilityAccountant {
 public:
  StabilityAccountant(int64_t rows, ConvexLoss loss, double weight_decay);

  // Above this rate a step can push two runs apart.
  double largest_rate() const { return 2 / (loss_.smoothness + 2 * weight_decay_); }
  absl::Status AddStep(std::span<const int64_t> batch, double rate);

  // beta_i, for the loss without the decay's penalty.
  RowProfile Stability() const;
  // Holds with probability 1 - delta under every law, against the best weights within the radius.
  double ExcessRisk(double delta) const;

  template <class Archive>
  void Exchange(Archive& archive) {
    const size_t rows = reach_.size();
    archive.Field("log_contraction", log_contraction_);
    archive.Field("sampling_noise", sampling_noise_);
    archive.Field("reach", reach_);
    archive.Field("reach_measured_at", measured_at_);
    archive.Require(reach_.size() == rows && measured_at_.size() == rows, "reach");
  }

 private:
  double Reach(size_t row) const;

  ConvexLoss loss_;
  double weight_decay_;
  double log_contraction_ = 0;  // Of all steps so far.
  double sampling_noise_ = 0;   // Bounds the mean distance that the batches' noise has moved w.
  // How far replacing a row can move the weights, as of the contraction in `measured_at_`.
  std::vector<double> reach_;
  std::vector<double> measured_at_;
};

}  // namespace shiftcert::internal
