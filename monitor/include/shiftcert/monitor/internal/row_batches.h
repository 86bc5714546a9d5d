#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

namespace shiftcert::internal {

struct RowUses {
  int64_t row = 0;
  double times = 0;
};

// Names the first index outside [0, rows).
absl::Status CheckRows(std::span<const int64_t> batch, int64_t rows);

// How often a batch holds each of its rows.
absl::StatusOr<std::vector<RowUses>> CountUses(std::span<const int64_t> batch, int64_t rows);

}  // namespace shiftcert::internal
