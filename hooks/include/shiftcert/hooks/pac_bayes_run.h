#pragma once

#include <optional>

#include "shiftcert/hooks/training_run.h"

namespace shiftcert {

struct PacBayesOptions {
  int64_t rows = 0;
  // Rows below this index may train the prior's mean, and the certificate counts only the others.
  // With 0, the prior is centred on the weights as they are when attached.
  int64_t prior_rows = 0;
  double prior_deviation = 0;  // Of each weight.
  LossRange loss;              // Of the loss to certify, which need not be the one that trains.
  // Required: your word that the weights, as attached, owe nothing to the counted rows.
  bool independent_initial_weights = false;

  // Step minimises loss + kl_weight * KL(posterior || prior) / counted rows.
  double kl_weight = 2;
  double deviation_rate = 0.01;  // Adam's rate for the logarithms of the posterior's deviations.
  int64_t candidates = 1;        // Settings that you listed beforehand, to keep the best one.
  double delta = 0.05;           // For all of the run's certificates together.
  std::optional<uint64_t> seed;
};

struct MonteCarlo {
  int64_t draws = 4000;
  int64_t rows_per_draw = 64;
};

// Gives any network a Gaussian posterior over its trainable weights. The certificate is for the
// predictor that draws its weights from that posterior, not for the mean weights.
class PacBayesRun : public TrainingRun {
 public:
  // Lists every unmet condition at once.
  static absl::StatusOr<PacBayesRun> Attach(torch::nn::Module& module,
                                            torch::optim::Optimizer& optimizer,
                                            const PacBayesOptions& options);

  // Takes the place of backward() and optimizer.step(); `loss` is the mean over `rows`. Before
  // FixPrior it trains the prior and refuses counted rows. Afterwards it trains the posterior, and
  // leaves a fresh draw in the module.
  absl::Status Step(const torch::Tensor& rows, const torch::Tensor& loss);
  // Centres the prior on the current weights. You may then train in any way on any rows, until the
  // next Step, DrawWeights or Certify centres the posterior on the weights that it finds. Training
  // of your own after that is overwritten.
  absl::Status FixPrior();

  // Each call is a look. It evaluates draws * rows_per_draw rows.
  absl::StatusOr<Certificate> Certify(const RowLosses& losses, double delta,
                                      const MonteCarlo& effort = {});
  // Puts a fresh draw from the posterior into the module.
  absl::Status DrawWeights();

 private:
  using TrainingRun::TrainingRun;
};

}  // namespace shiftcert
