#pragma once

#include "hooks/toy_problem.h"
#include "shiftcert/hooks/noisy_run.h"

namespace shiftcert::test {

// One rank's copy of the toy problem, or the single process that it is compared with.
struct Replica : Toy {
  absl::Status Attach() {
    absl::StatusOr<NoisyRun> attached = NoisyRun::Attach(*model, optimizer, options);
    if (!attached.ok()) return attached.status();
    run = *std::move(attached);
    return absl::OkStatus();
  }

  absl::Status Step() { return run->Step(Losses(run->NextBatch())); }
  absl::Status StepOn(const torch::Tensor& rows) {
    Must(run->UseBatch(rows));
    return run->Step(Losses(rows));
  }
  void Train(int steps) {
    for (int step = 0; step < steps; ++step) Must(Step());
  }

  // Ranks add the same gradients in another order, so their float32 sums round differently.
  bool HasWeightsOf(const Replica& other) const {
    return torch::allclose(WeightsOf(*model), WeightsOf(*other.model), 0, 1e-5);
  }

  NoisyOptions options = {.rows = kRows,
                          .batch_size = 100,
                          .noise_multiplier = 2,
                          .loss = kZeroOneLoss,
                          .schedule = Schedule::kFixedBeforehand,
                          .independent_initial_weights = true,
                          .seed = 5};
  int rank = 0;
  std::optional<NoisyRun> run;
};

}  // namespace shiftcert::test
