#include "shiftcert/hooks/tap.h"

#include <ATen/ATen.h>

#include <cmath>
#include <map>
#include <mutex>
#include <random>

#include "boundary.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert {

struct Tap::Reservoir {
  int64_t capacity;
  std::mt19937_64 random;
  std::mutex mutex;
  int64_t seen = 0;
  at::Tensor rows;
};

Tap::Tap(std::unique_ptr<Reservoir> reservoir) : reservoir_(std::move(reservoir)) {}
Tap::Tap(Tap&&) noexcept = default;
Tap& Tap::operator=(Tap&&) noexcept = default;
Tap::~Tap() = default;

absl::StatusOr<Tap> Tap::Create(int64_t capacity, uint64_t seed) {
  SHIFTCERT_RETURN_IF_ERROR(internal::Check("Tap").AtLeast("capacity", capacity, 1).status());
  return Tap(std::make_unique<Reservoir>(capacity, std::mt19937_64(seed)));
}

absl::Status Tap::Record(const at::Tensor& values) {
  return internal::Guarded("Tap::Record", [&] {
    if (!values.defined() || values.dim() == 0)
      return absl::InvalidArgumentError("values must be [rows, ...]");
    if (values.numel() == 0) return absl::OkStatus();
    // In this mode the reservoir takes rows from training and from inference alike.
    const c10::InferenceMode inference;
    const at::Tensor rows = values.reshape({values.size(0), -1});
    Reservoir& kept = *reservoir_;
    const std::scoped_lock lock(kept.mutex);
    if (!kept.rows.defined())
      kept.rows =
          at::empty({kept.capacity, rows.size(1)}, at::dtype(at::kFloat).device(rows.device()));
    if (rows.size(1) != kept.rows.size(1)) {
      return absl::InvalidArgumentError(absl::StrCat("each row must have ", kept.rows.size(1),
                                                     " values, as before; got ", rows.size(1)));
    }
    std::map<int64_t, int64_t> row_for_slot;
    for (int64_t row = 0; row < rows.size(0); ++row) {
      const int64_t number = kept.seen + row;
      const int64_t slot = number < kept.capacity
                               ? number
                               : std::uniform_int_distribution<int64_t>(0, number)(kept.random);
      if (slot < kept.capacity) row_for_slot[slot] = row;
    }
    std::vector<int64_t> pairs;
    for (const auto& [slot, row] : row_for_slot) pairs.insert(pairs.end(), {slot, row});
    if (!pairs.empty()) {
      const at::Tensor moves =
          at::tensor(pairs, at::kLong).view({-1, 2}).to(rows.device(), /*non_blocking=*/true);
      kept.rows.index_copy_(0, moves.select(1, 0),
                            rows.index_select(0, moves.select(1, 1)).to(at::kFloat));
    }
    kept.seen += rows.size(0);
    return absl::OkStatus();
  });
}

void Tap::Clear() {
  const std::scoped_lock lock(reservoir_->mutex);
  reservoir_->seen = 0;
  reservoir_->rows.reset();
}

int64_t Tap::rows_seen() const {
  const std::scoped_lock lock(reservoir_->mutex);
  return reservoir_->seen;
}

absl::StatusOr<Tap::Matrix> Tap::Sample() const {
  return internal::Guarded("Tap::Sample", [&]() -> absl::StatusOr<Matrix> {
    const c10::InferenceMode inference;
    const std::scoped_lock lock(reservoir_->mutex);
    if (reservoir_->seen == 0) return absl::FailedPreconditionError("nothing has been recorded");
    const at::Tensor rows =
        reservoir_->rows.slice(0, 0, reservoir_->seen).nan_to_num(NAN, NAN, NAN).cpu();
    return Matrix(Eigen::Map<const Matrix>(rows.data_ptr<float>(), rows.size(0), rows.size(1)));
  });
}

}  // namespace shiftcert
