#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace shiftcert {

// A number of training rows that share one value.
struct RowGroup {
  int64_t rows = 0;
  double value = 0;

  bool operator==(const RowGroup&) const = default;
};

// One value per training row, such as I(W;Z_i) or beta_i, with equal values grouped.
using RowProfile = std::vector<RowGroup>;

// Groups upper bounds, one per row. Where more than 256 differ they are rounded up, by under 1% or
// to a millionth of the largest, so that the profile stays small.
RowProfile GroupRows(std::span<const double> values);

int64_t RowCount(const RowProfile& profile);
double SumOverRows(const RowProfile& profile);

}  // namespace shiftcert
