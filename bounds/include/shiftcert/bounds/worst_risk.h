#pragma once

#include <absl/status/statusor.h>

#include <limits>
#include <span>

namespace shiftcert::bounds {

enum class Direction {
  kTrainDeploy,  // D(train || deploy), the paper's. Deployment may hold what training never does.
  kDeployTrain,  // D(deploy || train). Deployment holds only what training does.
};

// The laws of deployment within `radius` nats of the law of training.
struct Ball {
  Direction direction = Direction::kTrainDeploy;
  double radius = std::numeric_limits<double>::quiet_NaN();  // May be infinite.
  double order = 1;  // 1 for KL; above 1, up to infinity, for a Renyi divergence.
};

// The largest risk over the ball, when in training the loss is losses[i] with probability
// probabilities[i]. `ceiling` is the largest loss possible, seen in training or not; it may be
// infinite, which makes every kTrainDeploy ball of positive radius vacuous.
//
// The result is a dual value: never below the exact maximum, and above it by at most 1e-9 of the
// spread of the losses that the ball can reach, which for kTrainDeploy includes the ceiling. The
// histogram is taken as the true law; sampling error is the caller's to add.
// Cost: about 130 passes over the histogram. Proof note: docs/proofs/worst-risk.md.
absl::StatusOr<double> WorstRisk(std::span<const double> losses,
                                 std::span<const double> probabilities, double ceiling,
                                 const Ball& ball);

}  // namespace shiftcert::bounds
