#pragma once

#include <ATen/core/Tensor.h>

namespace shiftcert::internal {

// A random subspace in which each weight follows one coordinate, with a random sign. Both maps
// take linear time, and an optimizer that treats weights one by one never leaves it.
class Subspace {
 public:
  // With 0 dimensions, every weight is its own coordinate.
  Subspace(const at::Tensor& like, int64_t dimensions, uint64_t seed);

  int64_t dimensions() const { return sizes_.numel(); }
  at::Tensor Expand(const at::Tensor& coordinates) const;
  // The coordinates of the nearest point.
  at::Tensor Project(const at::Tensor& weights) const;

 private:
  at::Tensor followed_;
  at::Tensor signs_;
  at::Tensor sizes_;  // How many weights follow each coordinate.
};

}  // namespace shiftcert::internal
