#pragma once

#include <torch/nn/module.h>
#include <torch/optim/optimizer.h>

#include <vector>

namespace shiftcert::internal {

// A module's trainable weights as one vector, of at least float32.
class FlatWeights {
 public:
  explicit FlatWeights(const torch::nn::Module& module);

  at::Tensor Read() const;
  void Write(const at::Tensor& weights) const;
  // The gradient of a scalar loss. No tensor's grad() changes.
  at::Tensor Gradient(const at::Tensor& loss) const;
  // Lets a stock optimizer take its step from `weights` along `gradient`.
  void Descend(torch::optim::Optimizer& optimizer, const at::Tensor& weights,
               const at::Tensor& gradient) const;

 private:
  std::vector<at::Tensor> Split(const at::Tensor& flat) const;

  std::vector<at::Tensor> parameters_;
  std::vector<int64_t> sizes_;
};

}  // namespace shiftcert::internal
