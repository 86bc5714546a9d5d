#pragma once

#include <optional>

#include "shiftcert/core/quantities.h"
#include "shiftcert/hooks/ranks.h"
#include "shiftcert/hooks/training_run.h"

namespace shiftcert {

enum class Batches {
  kPoisson,  // The run draws them: each row joins each batch with chance batch_size / rows.
  kGiven,    // You choose them, without looking at the data. This needs more noise.
};

struct NoisyOptions {
  int64_t rows = 0;
  // The mean size. Gradients are divided by it, whatever size a batch turns out to have.
  int64_t batch_size = 0;
  // The noise on a batch's summed gradient, in clip norms; NoiseMultiplierFor picks one.
  double noise_multiplier = 0;
  LossRange loss;  // Of the loss to certify, which need not be the one that trains.
  Schedule schedule = Schedule::kUnstated;
  // Required: your word that the weights, as attached, owe nothing to the counted rows.
  bool independent_initial_weights = false;

  double clip_norm = 1;
  Batches batches = Batches::kPoisson;
  // For Langevin steps, set this instead of noise_multiplier: plain SGD at rate r then adds noise
  // of variance 2 r / inverse_temperature to the weights.
  double inverse_temperature = 0;
  double loss_scale = 1;  // For float16: scales the backward pass, and is divided out again.
  double delta = 0.05;    // For all of the run's certificates together.
  // Your word that layers with no per-row rule, such as an LSTM, keep rows apart. It lets them take
  // the slow path, and makes the certificate conditional.
  bool untested_layers_keep_rows_apart = false;
  std::optional<uint64_t> seed;
  // With several, the options are the same on all: `rows` and `batch_size` count all ranks' rows.
  // All call Attach, Step and CertifyHoldout. Step sums their gradients; do not reduce them too.
  Ranks ranks;
};

// Trains with clipped, noised gradients, and proves how much the weights can tell about each row.
// Each row's loss must depend on that row and the weights alone.
class NoisyRun : public TrainingRun {
 public:
  // Lists every unmet condition at once.
  static absl::StatusOr<NoisyRun> Attach(torch::nn::Module& module,
                                         torch::optim::Optimizer& optimizer,
                                         const NoisyOptions& options);

  // The indices of the next Poisson batch, the same until Step is called. It may be empty, and
  // still needs its Step. Rank r of n gets those whose remainder by n is r.
  torch::Tensor NextBatch();
  // Names the rows of the next step, for Batches::kGiven. Each rank names its own.
  absl::Status UseBatch(const torch::Tensor& rows);

  // Takes the place of backward() and optimizer.step(). `losses` has one value for each row of the
  // batch, less those that went to Accumulate. A row whose loss or gradient is not finite adds no
  // gradient and is counted; on a CPU it is also reported, after the step has been taken.
  // With several ranks, any other error on one fails the step on all, which then begin it anew.
  absl::Status Step(const torch::Tensor& losses = {});
  // Takes part of a batch that is too large for one pass.
  absl::Status Accumulate(const torch::Tensor& losses);

  // I(W;Z_i) so far: proved, unless the schedule or a change of the weights from outside spoils it.
  absl::StatusOr<RowInformation> Information() const;
  // Theorem 5: the expected gap of training up to this step. It spends no delta.
  absl::StatusOr<Certificate> Certify(const std::optional<KlTrainDeploy>& shift = {});

 private:
  using TrainingRun::TrainingRun;
};

}  // namespace shiftcert
