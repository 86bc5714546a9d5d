#pragma once

#include <vector>

#include "per_row/piece.h"

namespace shiftcert::internal {

struct ConvolutionShape {
  std::vector<int64_t> weight;  // [out channels, in channels / groups, kernel...]
  std::vector<int64_t> stride;
  std::vector<int64_t> padding;
  std::vector<int64_t> dilation;
  int64_t groups = 1;
};

// `input` is [rows, images per row, channels, space...] and `gradient` is [rows, images per row,
// out channels, places].
Piece ConvolutionPiece(const ConvolutionShape& shape, const at::Tensor& input,
                       const at::Tensor& gradient);

}  // namespace shiftcert::internal
