#pragma once

#include <torch/csrc/autograd/edge.h>

#include <functional>
#include <optional>

#include "per_row/piece.h"
#include "per_row/row_layout.h"

namespace shiftcert::internal {

// One place where a parameter enters the computation, and how its per-row gradient follows there.
struct Use {
  at::Tensor parameter;
  torch::autograd::Edge output;  // The layer's output, whose gradient the rule needs.
  int64_t positions = 0;         // How many separate inputs the layer was applied to.
  // Takes the output's gradient as [rows, positions per row, block].
  std::function<Piece(const at::Tensor& gradient, const RowLayout& layout)> rule;
  // A node below `output` that the rule covers too.
  const torch::autograd::Node* reaches_through = nullptr;
};

// The use behind argument `argument` of the node of `output`, if a rule covers it. The rule holds
// on to the saved tensors that it needs, so it outlives a backward pass.
std::optional<Use> MatchUse(const torch::autograd::Edge& output, size_t argument);

// float16 and bfloat16 become float32, as sums of squares would overflow or lose digits.
at::Tensor Promote(const at::Tensor& tensor);

}  // namespace shiftcert::internal
