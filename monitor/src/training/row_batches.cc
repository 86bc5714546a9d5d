#include "shiftcert/monitor/internal/row_batches.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::internal {

absl::Status CheckRows(std::span<const int64_t> batch, int64_t rows) {
  const auto outside =
      std::ranges::find_if(batch, [rows](int64_t row) { return row < 0 || row >= rows; });
  if (outside == batch.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a row must lie in [0, ", rows, "); got ", *outside));
}

absl::StatusOr<std::vector<RowUses>> CountUses(std::span<const int64_t> batch, int64_t rows) {
  SHIFTCERT_RETURN_IF_ERROR(CheckRows(batch, rows));
  std::vector<int64_t> sorted(batch.begin(), batch.end());
  std::ranges::sort(sorted);
  std::vector<RowUses> uses;
  for (const int64_t row : sorted) {
    if (uses.empty() || uses.back().row != row) uses.push_back({row});
    ++uses.back().times;
  }
  return uses;
}

}  // namespace shiftcert::internal
