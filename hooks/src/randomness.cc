#include "randomness.h"

#include <ATen/ATen.h>

#include <cmath>
#include <sstream>

namespace shiftcert::internal {
namespace {

uint64_t FreshSeed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

}  // namespace

Randomness::Randomness(std::optional<uint64_t> seed, at::Device device)
    : host_(seed ? *seed : FreshSeed()),
      device_(at::globalContext().defaultGenerator(device).clone()) {
  device_.set_current_seed(host_());
}

at::Tensor Randomness::Normal(const at::Tensor& like) {
  const at::ScalarType type = like.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
  return at::randn(like.sizes(), device_, like.options().dtype(type).requires_grad(std::nullopt));
}

std::vector<int64_t> Randomness::PoissonBatch(int64_t rows, double rate) {
  std::vector<int64_t> batch;
  // The gaps between chosen rows are geometric. A rate of 1 makes every gap 0.
  const double log_miss = std::log1p(-rate);
  for (int64_t row = -1;;) {
    const double uniform = std::ldexp(static_cast<double>((host_() >> 11) + 1), -53);
    const double gap = std::floor(std::log(uniform) / log_miss);
    if (gap >= static_cast<double>(rows - row - 1)) return batch;
    row += static_cast<int64_t>(gap) + 1;
    batch.push_back(row);
  }
}

std::vector<int64_t> Randomness::UniformRows(int64_t first, int64_t last, int64_t count) {
  std::uniform_int_distribution<int64_t> pick(first, last - 1);
  std::vector<int64_t> rows(count);
  for (int64_t& row : rows) row = pick(host_);
  return rows;
}

void Randomness::Exchange(SavedState& saved) {
  std::ostringstream written;
  written.imbue(std::locale::classic());
  written << host_;
  std::string text = written.str();
  saved.Field("host_random_state", text);
  at::Tensor state = device_.get_state();
  saved.Field("device_random_state", state);
  if (!saved.reading()) return;
  std::istringstream read(text);
  read.imbue(std::locale::classic());
  saved.Require(static_cast<bool>(read >> host_), "host_random_state");
  device_.set_state(state);
}

}  // namespace shiftcert::internal
