#pragma once

#include <torch/nn/modules/linear.h>

#include <span>
#include <vector>

#include "shiftcert/core/quantities.h"
#include "shiftcert/hooks/training_run.h"

namespace shiftcert {

enum class ConvexObjective {
  kCrossEntropy,  // Targets are class indices.
  kSquaredError,  // Half the squared distance to a target of norm at most target_norm.
};

struct ConvexOptions {
  int64_t rows = 0;
  double feature_norm = 0;   // No row's features, seen or unseen, have a larger norm.
  double weight_radius = 0;  // Each step projects the weights and bias back within this norm.
  Schedule schedule = Schedule::kUnstated;
  // Required: your word that the weights, as attached, owe nothing to the counted rows.
  bool independent_initial_weights = false;

  ConvexObjective objective = ConvexObjective::kCrossEntropy;
  double target_norm = 0;
  double delta = 0.05;  // For all of the run's certificates together.
};

// Trains a linear head on frozen features with plain SGD, and proves its stability from the
// batches and learning rates that it sees. Weight decay makes the bounds much tighter.
class ConvexRun : public TrainingRun {
 public:
  // Lists every unmet condition at once.
  static absl::StatusOr<ConvexRun> Attach(torch::nn::LinearImpl& head,
                                          torch::optim::Optimizer& optimizer,
                                          const ConvexOptions& options);

  // One whole step on the batch whose indices are `rows`: forward, backward, update, projection.
  absl::Status Step(const torch::Tensor& rows, const torch::Tensor& features,
                    const torch::Tensor& targets);

  // Of the objective, which is the loss that this run's certificates are about.
  LossRange loss_range() const;
  absl::StatusOr<RowStability> Stability() const;
  // Theorem 10's epsilon, against the best weights within the radius. It holds for every law.
  absl::StatusOr<BaseExcessRisk> BaseExcess(double delta);
  // Theorem 10, for each amount of misspecification. Half of delta goes to BaseExcess.
  absl::StatusOr<std::vector<Certificate>> Certify(std::span<const Misspecification> amounts,
                                                   double delta);

 private:
  using TrainingRun::TrainingRun;
};

}  // namespace shiftcert
