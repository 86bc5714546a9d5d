#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

namespace shiftcert::estimators {

// How many rows fell in each cell of a view. Merged shards equal one pass over all their rows, and
// counts() is the whole state. A refused call changes nothing. Not thread-safe: count per thread
// and merge.
class CellCounts {
 public:
  static constexpr int kMaxCells = 1 << 24;
  static constexpr int64_t kMaxRows = 1'000'000'000'000'000;  // As for the exact tail bounds.

  static absl::StatusOr<CellCounts> Create(int cells);
  static absl::StatusOr<CellCounts> FromCounts(std::span<const int64_t> counts);

  absl::Status Add(int cell, int64_t rows = 1);
  absl::Status Merge(const CellCounts& shard);

  int cells() const { return static_cast<int>(counts_.size()); }
  int64_t rows() const { return rows_; }
  const std::vector<int64_t>& counts() const { return counts_; }

  bool operator==(const CellCounts&) const = default;

 private:
  explicit CellCounts(int cells) : counts_(cells) {}

  std::vector<int64_t> counts_;
  int64_t rows_ = 0;
};

}  // namespace shiftcert::estimators
