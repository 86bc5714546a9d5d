#include "shiftcert/estimators/cell_counts.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common.h"

namespace shiftcert::estimators {

absl::StatusOr<CellCounts> CellCounts::Create(int cells) {
  SHIFTCERT_RETURN_IF_ERROR(
      Check("CellCounts")
          .That(cells >= 1 && cells <= kMaxCells, "cells", "lie in [1, 2^24]", cells)
          .status());
  return CellCounts(cells);
}

absl::StatusOr<CellCounts> CellCounts::FromCounts(std::span<const int64_t> counts) {
  SHIFTCERT_ASSIGN_OR_RETURN(CellCounts result,
                             Create(std::min<size_t>(counts.size(), kMaxCells + 1)));
  for (int cell = 0; cell < result.cells(); ++cell) {
    SHIFTCERT_RETURN_IF_ERROR(result.Add(cell, counts[cell]));
  }
  return result;
}

absl::Status CellCounts::Add(int cell, int64_t rows) {
  const bool known = cell >= 0 && cell < cells();
  const bool fits = rows <= kMaxRows - rows_;
  if (!known || rows < 0 || !fits) {
    return Check("CellCounts::Add")
        .That(known, "cell", absl::StrCat("lie in [0, ", cells(), ")"), cell)
        .AtLeast("rows", rows, 0)
        .That(fits, "rows", "keep the total within 1e15", rows)
        .status();
  }
  counts_[cell] += rows;
  rows_ += rows;
  return absl::OkStatus();
}

absl::Status CellCounts::Merge(const CellCounts& shard) {
  SHIFTCERT_RETURN_IF_ERROR(Check("CellCounts::Merge")
                                .That(shard.cells() == cells(), "the shard's cells",
                                      absl::StrCat("number ", cells()), shard.cells())
                                .That(shard.rows_ <= kMaxRows - rows_, "the shard's rows",
                                      "keep the total within 1e15", shard.rows_)
                                .status());
  for (int cell = 0; cell < cells(); ++cell) counts_[cell] += shard.counts_[cell];
  rows_ += shard.rows_;
  return absl::OkStatus();
}

}  // namespace shiftcert::estimators
