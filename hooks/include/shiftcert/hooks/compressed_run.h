#pragma once

#include <string>
#include <string_view>

#include "shiftcert/core/quantities.h"
#include "shiftcert/hooks/training_run.h"

namespace shiftcert {

struct CompressedOptions {
  int64_t rows = 0;
  double spacing = 0;     // Each coordinate is a whole multiple of this,
  int64_t max_level = 7;  // and at most this many of them away from the initial weights.
  LossRange loss;         // Of the loss to certify, which need not be the one that trains.
  // Required: your word that the weights, as attached, owe nothing to the counted rows.
  bool independent_initial_weights = false;

  // The size of a random subspace to train in; 0 gives each trainable weight its own coordinate.
  int64_t dimensions = 0;
  uint64_t subspace_seed = 0;
  int64_t candidates = 1;  // Settings that you listed beforehand, to keep the best one.
  double delta = 0.05;     // For all of the run's certificates together.
};

// Confines the trainable weights to a grid around their initial values, so that a short code holds
// all that training has taught them. Attach before any training on these rows.
class CompressedRun : public TrainingRun {
 public:
  // Lists every unmet condition at once.
  static absl::StatusOr<CompressedRun> Attach(torch::nn::Module& module,
                                              torch::optim::Optimizer& optimizer,
                                              const CompressedOptions& options);

  // Takes the place of backward() and optimizer.step(), and leaves grid weights in the module.
  // Optional: once attached, you may train in any other way and then Encode.
  absl::Status Step(const torch::Tensor& loss);

  // Moves the module's weights to the nearest grid point, and returns its code.
  absl::StatusOr<std::string> Encode();
  // Restores those weights, given the same options and initial weights.
  absl::Status Decode(std::string_view code);

  // The Occam bound on the risk of the encoded weights, for which it evaluates every training row.
  absl::StatusOr<Certificate> Certify(const RowLosses& losses, double delta);
  // The logarithm of the grid's size, for CertifyExpectedGap and CertifyGap. Like Certify, these
  // fail unless the module holds the weights that Encode or Decode left there.
  absl::StatusOr<DatasetInformation> Information() const;
  absl::StatusOr<Renyi2Information> Renyi2() const;

 private:
  using TrainingRun::TrainingRun;
};

}  // namespace shiftcert
