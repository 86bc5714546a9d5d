#pragma once

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/edge.h>

#include <optional>
#include <vector>

namespace shiftcert::internal {

// A layer's argument that is a leaf tensor, or a block of its rows, after casts and views.
struct Operand {
  at::Tensor leaf;
  std::vector<int64_t> shape;  // As the layer sees it.
  int64_t first_row = 0;       // Attention cuts its projections out of one matrix.
  bool transposed = false;
  bool reshaped = false;

  int64_t numel() const { return c10::multiply_integers(shape); }
};

// Empty if anything else lies between `edge` and a leaf.
std::optional<Operand> TraceOperand(const torch::autograd::Edge& edge);

// Passes over nodes that change neither the values nor their order.
torch::autograd::Edge SkipReshapes(torch::autograd::Edge edge);

// The shape of the tensor whose gradient flows along `edge`.
std::vector<int64_t> ShapeAt(const torch::autograd::Edge& edge);

}  // namespace shiftcert::internal
