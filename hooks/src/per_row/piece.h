#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace shiftcert::internal {

// One use's share of a parameter's gradient, for each of a batch's B rows. The parameter is seen
// as a P x Q matrix, and the share is either held whole or as the product left[i]^T right[i].
struct Piece {
  at::Tensor whole;  // [B, P * Q]
  at::Tensor left;   // [B, T, P], or [B, T] integers that stand for one-hot vectors.
  at::Tensor right;  // [B, T, Q]
};

// Whether T x T Gram matrices give a norm more cheaply than the P x Q gradient itself.
inline bool GramIsCheaper(int64_t t, int64_t p, int64_t q) { return t * (p + q) < p * q; }

struct SquaredNorms {
  at::Tensor value;
  // The most that cancellation can have hidden from each; undefined if none can occur.
  at::Tensor doubt;
};

// The gradient of one parameter for each row of a batch.
class RowGradient {
 public:
  // A parameter that is used several times has several pieces, which add up before any squaring.
  RowGradient(std::vector<Piece> pieces, at::IntArrayRef parameter_shape);

  SquaredNorms Norms() const;
  // Clears the rows where `keep` is false; a weight of zero would not clear a NaN.
  void KeepRows(const at::Tensor& keep);
  // The sum over rows of weights[i] times row i's gradient, in the parameter's shape.
  at::Tensor WeightedSum(const at::Tensor& weights) const;

 private:
  at::Tensor Whole(const Piece& piece) const;

  std::vector<Piece> pieces_;  // One whole piece, or any number of products.
  std::vector<int64_t> shape_;
};

}  // namespace shiftcert::internal
