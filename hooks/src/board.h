#pragma once

#include <ATen/core/Tensor.h>

#include <mutex>
#include <optional>
#include <vector>

#include "shiftcert/core/snapshot.h"

namespace shiftcert::internal {

// Its tensors are never changed in place, and only a scrape reads them: training never waits for
// its device on the metrics' account.
struct Progress {
  int64_t steps = 0;
  at::Tensor loss;
  at::Tensor non_finite;
  std::vector<double> learning_rates;
  std::optional<double> information;
};

// What a run shows to Prometheus. Thread-safe.
class Board {
 public:
  explicit Board(std::vector<Claim> pending) : pending_(std::move(pending)) {}

  void Show(const Progress& progress);
  // Replaces the last certificate of the same route, target and population.
  void Show(const Certificate& certificate);
  // Goes back to the trivial bound for all certificates of this claim's route.
  void Withdraw(const Claim& claim);
  Snapshot Read() const;

 private:
  struct Issued {
    Certificate certificate;
    int64_t step;
  };

  mutable std::mutex mutex_;
  Progress progress_;
  std::vector<Claim> pending_;
  std::vector<Issued> issued_;
};

}  // namespace shiftcert::internal
