#include "per_row/convolution_piece.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace shiftcert::internal {
namespace {

// On a CPU, patches are cut for as many rows as fit the cache.
constexpr int64_t kPatchNumbersAtOnce = 1 << 18;

int64_t Along(const std::vector<int64_t>& values, size_t axis) {
  return values[values.size() == 1 ? 0 : axis];
}

// The output's size along an axis.
int64_t Places(const ConvolutionShape& shape, const at::Tensor& input, size_t axis) {
  const int64_t reach = Along(shape.dilation, axis) * (shape.weight[2 + axis] - 1) + 1;
  const int64_t padded = input.size(3 + axis) + 2 * Along(shape.padding, axis);
  return (padded - reach) / Along(shape.stride, axis) + 1;
}

// The kernel's view of the input: [rows, channels * kernel, images * places].
at::Tensor Patches(const ConvolutionShape& shape, const at::Tensor& input) {
  const size_t axes = shape.weight.size() - 2;
  std::vector<int64_t> margins;
  for (size_t axis = axes; axis-- > 0;)
    margins.insert(margins.end(), 2, Along(shape.padding, axis));
  const bool has_margin = std::ranges::any_of(margins, [](int64_t margin) { return margin > 0; });
  const at::Tensor padded = has_margin ? at::constant_pad_nd(input, margins) : input;

  std::vector<int64_t> sizes = {padded.size(0), padded.size(2)};
  std::vector<int64_t> strides = {padded.stride(0), padded.stride(2)};
  for (size_t axis = 0; axis < axes; ++axis) {
    sizes.push_back(shape.weight[2 + axis]);
    strides.push_back(padded.stride(3 + axis) * Along(shape.dilation, axis));
  }
  const int64_t patch_size = c10::multiply_integers(sizes.begin() + 1, sizes.end());
  sizes.push_back(padded.size(1));
  strides.push_back(padded.stride(1));
  for (size_t axis = 0; axis < axes; ++axis) {
    sizes.push_back(Places(shape, input, axis));
    strides.push_back(padded.stride(3 + axis) * Along(shape.stride, axis));
  }
  return padded.as_strided(sizes, strides).reshape({padded.size(0), patch_size, -1});
}

// oneDNN beats patches where each group's channels fill its vectors.
bool SuitsOneDnn(const ConvolutionShape& shape, const at::Tensor& input) {
  constexpr int64_t kLanes = 16;
  return input.is_cpu() && input.scalar_type() == at::kFloat && at::hasMKLDNN() &&
         at::globalContext().userEnabledMkldnn() && shape.weight.size() == 4 &&
         input.size(1) == 1 && shape.weight[1] % kLanes == 0 &&
         shape.weight[0] / shape.groups % kLanes == 0;
}

// Sets rows side by side as the groups of one convolution, so that each has its own weights.
at::Tensor WholeByGroups(const ConvolutionShape& shape, const at::Tensor& input,
                         const at::Tensor& gradient) {
  constexpr int64_t kRowsAtOnce = 32;
  const int64_t rows = input.size(0);
  const at::Tensor whole = at::empty({rows, c10::multiply_integers(shape.weight)}, input.options());
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, rows - first);
    const at::Tensor block = whole.narrow(0, first, count);
    const at::Tensor weights = block.view({-1, shape.weight[1], shape.weight[2], shape.weight[3]});
    // Only the shape of `weights` is read.
    const auto gradients = at::convolution_backward(
        gradient.narrow(0, first, count)
            .reshape({1, -1, Places(shape, input, 0), Places(shape, input, 1)}),
        input.narrow(0, first, count).reshape({1, -1, input.size(3), input.size(4)}), weights,
        c10::nullopt, shape.stride, shape.padding, shape.dilation,
        /*transposed=*/false, /*output_padding=*/{0, 0}, count * shape.groups,
        {false, true, false});
    weights.copy_(std::get<1>(gradients));
  }
  return whole;
}

}  // namespace

Piece ConvolutionPiece(const ConvolutionShape& shape, const at::Tensor& input,
                       const at::Tensor& gradient) {
  const at::Tensor left = gradient.transpose(1, 2).flatten(2);
  const int64_t rows = left.size(0);
  const int64_t places = left.size(2);
  const int64_t filters = shape.weight[0];
  const int64_t filter_size = c10::multiply_integers(shape.weight) / filters;
  if (shape.groups == 1 && GramIsCheaper(places, filters, filter_size)) {
    return {.left = left.transpose(1, 2), .right = Patches(shape, input).transpose(1, 2)};
  }
  if (SuitsOneDnn(shape, input)) return {.whole = WholeByGroups(shape, input, gradient)};
  const int64_t fitting = kPatchNumbersAtOnce / (shape.groups * filter_size * places);
  const int64_t at_once = input.is_cpu() ? std::max<int64_t>(fitting / 2 * 2, 2) : rows;
  const at::Tensor whole = at::empty({rows, filters * filter_size}, left.options());
  for (int64_t first = 0; first < rows; first += at_once) {
    const int64_t last = first + at_once;
    const at::Tensor patches = Patches(shape, input.slice(0, first, last));
    at::Tensor block = whole.slice(0, first, last).view({-1, filters / shape.groups, filter_size});
    at::bmm_out(block, left.slice(0, first, last).reshape({-1, filters / shape.groups, places}),
                patches.reshape({-1, filter_size, places}).transpose(1, 2));
  }
  return {.whole = whole};
}

}  // namespace shiftcert::internal
