#include "fashion_mnist/features.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

namespace fashion_mnist {
namespace {

constexpr int64_t kOrientations = 8;
constexpr double kBetweenOrientations = 2 * std::numbers::pi / kOrientations;

at::Tensor FeaturesOf(const at::Tensor& images) {
  const at::Tensor bright = images.sqrt();
  const at::Tensor padded = at::constant_pad_nd(bright, {1, 1, 1, 1});
  const at::Tensor across = (padded.slice(3, 2) - padded.slice(3, 0, -2)).slice(2, 1, -1);
  const at::Tensor down = (padded.slice(2, 2) - padded.slice(2, 0, -2)).slice(3, 1, -1);
  const at::Tensor angles =
      at::arange(kOrientations, at::kFloat).view({1, -1, 1, 1}) * kBetweenOrientations;
  // Each edge counts towards the two orientations nearest to its own.
  const double cut = std::cos(kBetweenOrientations);
  const at::Tensor edges = (across * angles.cos())
                               .addcmul_(down, angles.sin())
                               .sub_((across.square() + down.square()).sqrt_(), cut)
                               .relu_()
                               .div_(1 - cut);
  const at::Tensor cells = at::avg_pool2d(at::cat({edges, bright * 0.3}, 1), 4, 3).sqrt_();
  const at::Tensor centred = (cells - cells.mean({2, 3}, true)).flatten(1);
  return centred / centred.norm(2, 1, true).clamp_min(1e-12);
}

}  // namespace

Rows WithFixedFeatures(const Rows& images) {
  std::vector<at::Tensor> parts = images.inputs.split(100);
  for (at::Tensor& part : parts) part = FeaturesOf(part);
  return {at::cat(parts), images.labels};
}

}  // namespace fashion_mnist
