#include "per_row/row_layout.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <random>

namespace shiftcert::internal {
namespace {

constexpr std::array<double, 8> kTags = {1, -1, 2, -2, 0.5, -0.5, 0.25, -0.25};

double Norm(const at::Tensor& tensor) { return at::linalg_vector_norm(tensor).item<double>(); }

}  // namespace

at::Tensor RowTags(int64_t rows, const at::TensorOptions& options) {
  // Shuffled in blocks: neighbours differ, and no period can line up with a tensor's shape.
  std::mt19937 generator(1);
  std::array<double, kTags.size()> block = kTags;
  std::vector<double> tags;
  while (std::ssize(tags) < rows) {
    tags.insert(tags.end(), block.begin(), block.end());
    std::ranges::shuffle(block, generator);
  }
  tags.resize(rows);
  return at::tensor(tags, at::kDouble).to(options);
}

LayoutFinding FindLayout(const at::Tensor& plain, const at::Tensor& tagged, const at::Tensor& tags,
                         int64_t positions) {
  const at::Tensor finite = plain.isfinite() & tagged.isfinite();
  const at::Tensor base = at::where(finite, plain, 0).to(at::kDouble);
  const at::Tensor probe = at::where(finite, tagged, 0).to(at::kDouble);
  const double size = Norm(base);
  // Only underflow, which float16 meets early, and unordered sums make the scaling inexact.
  const double tolerance = size * (plain.scalar_type() == at::kHalf ? 1e-2 : 1e-5);

  const int64_t rows = tags.size(0);
  const int64_t per_row = positions % rows == 0 ? positions / rows : 0;
  const at::Tensor factors = tags.to(at::kDouble).view({-1, 1, 1});
  LayoutFinding finding;
  int matches = 0;
  for (int64_t outer = 1; outer <= per_row; ++outer) {
    if (per_row % outer != 0) continue;
    const RowLayout layout{rows, outer, per_row / outer};
    if (Norm(layout.ByRow(probe) - layout.ByRow(base) * factors) > tolerance) continue;
    if (matches++ == 0) finding.layout = layout;
  }
  finding.conclusive = matches <= 1 && size > 0;
  if (matches > 0) return finding;

  // All of a position's numbers must scale by the same tag.
  const auto by_position = [&](const at::Tensor& tensor) {
    return at::linalg_vector_norm(tensor.reshape({positions, -1}), 2, {1});
  };
  at::Tensor misfit = by_position(probe) + by_position(base);
  for (const double tag : kTags) misfit = at::minimum(misfit, by_position(probe - base * tag));
  finding.mixes_rows = Norm(misfit) > tolerance;
  return finding;
}

}  // namespace shiftcert::internal
