#include "subspace.h"

#include <ATen/ATen.h>

#include <random>
#include <vector>

namespace shiftcert::internal {

Subspace::Subspace(const at::Tensor& like, int64_t dimensions, uint64_t seed) {
  const int64_t weights = like.numel();
  std::vector<int64_t> followed(weights);
  std::vector<float> signs(weights, 1);
  // Stored codes depend on these draws, so they use only the generator's own output, which the
  // standard fixes; std::shuffle differs between libraries.
  std::mt19937_64 generator(seed);
  for (int64_t i = 0; i < weights; ++i) {
    followed[i] = dimensions == 0 ? i : i % dimensions;
    if (dimensions == 0) continue;
    std::swap(followed[i], followed[generator() % (i + 1)]);
    signs[i] = generator() % 2 == 0 ? 1 : -1;
  }
  followed_ = at::tensor(followed, at::kLong).to(like.device());
  signs_ = at::tensor(signs, at::kFloat).to(like.options());
  sizes_ = at::bincount(followed_).to(like.options());
}

at::Tensor Subspace::Expand(const at::Tensor& coordinates) const {
  return coordinates.index_select(0, followed_).mul_(signs_);
}

at::Tensor Subspace::Project(const at::Tensor& weights) const {
  return at::zeros_like(sizes_).index_add_(0, followed_, weights * signs_).div_(sizes_);
}

}  // namespace shiftcert::internal
