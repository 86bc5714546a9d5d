#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <string>

#include "shiftcert/core/evidence.h"

namespace shiftcert::critics {

enum class Objective {
  kInfoNce,  // Steady, but never above about ln(batch).
  kNwj,      // No such ceiling, but its noise grows exponentially with the information.
  kSmile,    // Clips the critic to tame that noise, and so may also overshoot.
};

struct CriticOptions {
  Objective objective = Objective::kInfoNce;
  int hidden = 64;
  int batch = 128;
  int max_steps = 3000;  // It stops sooner once validation rows show no gain.
  double learning_rate = 3e-3;
  double smile_clip = 5;
  uint64_t seed = 0;
  // Called with the share of max_steps that is done.
  std::function<void(double done)> progress;
};

// An estimate of a LOWER bound on mutual information, in nats. The truth may be far higher, so this
// is no Quantity and no theorem takes it.
struct InformationLowerBound {
  static constexpr Evidence kEvidence = Evidence::kEstimated;

  double value = 0;
  double standard_error = 0;  // From the test batches, for this one critic.
  double ceiling = 0;         // The most that the objective can give.
  int steps = 0;
  std::string method;
};

// Trains a separable critic on 60% of the paired rows, stops on 10%, and scores the other 30%. Rows
// run along the first dimension, and there must be 100 or more; the rest is flattened. It runs on
// the CPU, and leaves its inputs, their gradients and LibTorch's global generator untouched. A seed
// gives the same result for the same number of LibTorch threads. Safe to call from any thread.
absl::StatusOr<InformationLowerBound> EstimateLowerBound(const at::Tensor& x, const at::Tensor& y,
                                                         const CriticOptions& options = {});

}  // namespace shiftcert::critics
