#include "shiftcert/core/row_profile.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace shiftcert {
namespace {

constexpr size_t kMaxExactGroups = 256;
constexpr int kKeptBits = 8;

double RoundUp(double value) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return std::ldexp(std::ceil(std::ldexp(mantissa, kKeptBits)), exponent - kKeptBits);
}

}  // namespace

RowProfile GroupRows(std::span<const double> values) {
  std::map<double, int64_t> counts;
  int64_t nans = 0;
  for (const double value : values) ++(std::isnan(value) ? nans : counts[value]);
  if (counts.size() > kMaxExactGroups) {
    const double largest = counts.rbegin()->first;
    const double least = std::isfinite(largest) ? largest * 1e-6 : 0;
    std::map<double, int64_t> rounded;
    for (const auto& [value, rows] : counts) {
      rounded[value > 0 ? RoundUp(std::max(value, least)) : value] += rows;
    }
    counts = std::move(rounded);
  }
  RowProfile profile;
  for (const auto& [value, rows] : counts) profile.push_back({rows, value});
  // Kept, so that whoever checks the profile refuses it.
  if (nans > 0) profile.push_back({nans, std::numeric_limits<double>::quiet_NaN()});
  return profile;
}

int64_t RowCount(const RowProfile& profile) {
  int64_t rows = 0;
  for (const RowGroup& group : profile) rows += group.rows;
  return rows;
}

double SumOverRows(const RowProfile& profile) {
  double sum = 0;
  for (const RowGroup& group : profile) {
    if (group.rows != 0) sum += static_cast<double>(group.rows) * group.value;
  }
  return sum;
}

}  // namespace shiftcert
