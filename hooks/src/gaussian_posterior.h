#pragma once

#include <ATen/core/Tensor.h>

#include "saved_state.h"

namespace shiftcert::internal {

// Independent Gaussians over a vector of weights, and their prior, which has one deviation for all.
class GaussianPosterior {
 public:
  // Both start at `centre`.
  GaussianPosterior(const at::Tensor& centre, double prior_deviation);

  const at::Tensor& mean() const { return mean_; }
  void set_mean(const at::Tensor& mean) { mean_ = mean; }

  // Weights for the standard normal numbers `normal`.
  at::Tensor Draw(const at::Tensor& normal);
  // Given a loss's gradient at the last draw, takes one Adam step on the deviations against
  // loss + kl_weight * KL, and returns that objective's gradient in the mean.
  at::Tensor Learn(const at::Tensor& gradient, double kl_weight, double rate);
  // KL(posterior || prior), rounded up.
  double Kl() const;

  void Exchange(SavedState& saved);

 private:
  double prior_deviation_;
  at::Tensor prior_mean_;
  at::Tensor mean_;
  at::Tensor deviation_;
  at::Tensor offset_;  // The last draw minus the mean.
  at::Tensor first_moment_;
  at::Tensor second_moment_;
  int64_t updates_ = 0;
};

}  // namespace shiftcert::internal
