#pragma once

#include <torch/nn/module.h>
#include <torch/optim/optimizer.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "board.h"
#include "ranks/collective.h"
#include "saved_state.h"
#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/hooks/training_run.h"
#include "weight_guard.h"

namespace shiftcert::internal {

inline constexpr char kMeasuredAsDeployed[] =
    "The losses were measured as the model will predict, for instance with dropout off.";
inline constexpr char kNothingOutside[] =
    "Nothing outside the module, such as features or preprocessing, depends on the counted rows.";

// The part of a run's state that does not depend on its kind.
class RunState {
 public:
  // `claim` is the certificate that this kind of run earns, and `delta` has been checked.
  RunState(const Claim& claim, const torch::nn::Module& module, torch::optim::Optimizer& optimizer,
           std::vector<at::Tensor> guarded, double delta);
  virtual ~RunState() = default;

  // Writes the whole state to `saved`, or reads it from there.
  virtual void Exchange(SavedState& saved);

  // Counts a step, and shows it with the rates that the optimizer holds now.
  void FinishStep(const at::Tensor& mean_loss);
  // Adds to the count of non-finite values; the error is given only where no device need be asked.
  absl::Status CountNonFinite(const at::Tensor& count, std::string_view what);
  // Zeroes a gradient that is not finite, or whose loss is not, and counts it in the same way.
  absl::Status DropIfNonFinite(const at::Tensor& loss, at::Tensor& gradient);

  // Records for good that a condition of the run's proof has failed.
  void Refute(std::string condition);
  // Whether that has happened, or the weights were changed from outside. Waits for the device.
  bool Spoilt() const { return !refuted_.empty() || Disturbed(); }
  // Proved by `method`, unless an assumption is declared or refuted, or `schedule` reads the data.
  Basis BasisOf(std::string method, std::vector<Assumption> assumptions,
                std::optional<Schedule> schedule = {}) const;

  absl::StatusOr<LossSummary> Evaluate(const RowLosses& losses, const at::Tensor& rows) const;
  // With the step, the recorded data and, if it is about them, the hash of the weights.
  absl::StatusOr<Certificate> Stamped(const Certificate& certificate) const;
  // Stamps it and shows it in the metrics.
  absl::StatusOr<Certificate> Published(absl::StatusOr<Certificate> certificate);

  const Claim claim;
  const torch::nn::Module& module;
  torch::optim::Optimizer& optimizer;
  Collective ranks;  // Not saved: the state is the same for any number of ranks.
  WeightGuard guard;
  DeltaLedger ledger;
  Progress progress;
  std::vector<FileHash> data;
  const std::shared_ptr<Board> board;

 private:
  bool Disturbed() const;
  void ExchangeLedger(SavedState& saved);

  std::string refuted_;
  // A tensor that joins the module later, or replaces one of these, would learn free of charge.
  std::vector<at::Tensor> attached_tensors_;
};

}  // namespace shiftcert::internal
