#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace shiftcert::internal {

// How a layer's positions belong to a batch's rows: they are ordered as [outer, rows, inner].
// Batch-first tensors have outer = 1, sequence-first ones inner = 1.
struct RowLayout {
  int64_t rows = 1;
  int64_t outer = 1;
  int64_t inner = 1;

  // Regroups a tensor with one block of numbers per position as [rows, outer * inner, block].
  at::Tensor ByRow(const at::Tensor& tensor) const {
    return tensor.reshape({outer, rows, inner, -1}).transpose(0, 1).flatten(1, 2);
  }
};

// Shapes cannot tell which positions are whose, so it is measured: a second backward pass scales
// each row's loss by its tag, a signed power of two, which scales that row's positions exactly.
at::Tensor RowTags(int64_t rows, const at::TensorOptions& options);

struct LayoutFinding {
  bool mixes_rows = false;          // Some position reaches the losses of several rows.
  std::optional<RowLayout> layout;  // Empty if the positions are in no regular order.
  bool conclusive = false;          // If not, it holds for this batch alone.
};

// `plain` and `tagged` are the gradients of a layer's output in the two passes.
LayoutFinding FindLayout(const at::Tensor& plain, const at::Tensor& tagged, const at::Tensor& tags,
                         int64_t positions);

}  // namespace shiftcert::internal
