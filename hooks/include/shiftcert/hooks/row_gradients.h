#pragma once

#include <absl/status/statusor.h>
#include <torch/nn/module.h>

#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace shiftcert {

// Per-row gradient norms and clipping for an unmodified module, in about one backward pass.
// Not thread-safe.
class RowGradients {
 public:
  // Refuses, by name, every layer that pools over the batch.
  static absl::StatusOr<RowGradients> Attach(torch::nn::Module& module);

  RowGradients(RowGradients&&) noexcept;
  RowGradients& operator=(RowGradients&&) noexcept;
  ~RowGradients();

  // Takes the place of losses.mean().backward(), with each row's gradient clipped, and returns the
  // norms before clipping. A row whose loss or gradient is not finite adds nothing.
  absl::StatusOr<torch::Tensor> Backward(
      const torch::Tensor& losses, double clip_norm = std::numeric_limits<double>::infinity());

  // The parameters that no rule covered in the last call. They cost one backward pass per row.
  const std::vector<std::string>& slow_parameters() const;

 private:
  struct Parts;
  explicit RowGradients(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace shiftcert
