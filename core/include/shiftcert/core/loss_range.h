#pragma once

#include <limits>

namespace shiftcert {

// The interval that holds every value of a loss. Theorems rely on it, so it has no default.
struct LossRange {
  double floor = std::numeric_limits<double>::quiet_NaN();
  double ceiling = std::numeric_limits<double>::quiet_NaN();

  double width() const { return ceiling - floor; }
  bool Contains(double loss) const { return loss >= floor && loss <= ceiling; }
  double ToUnit(double loss) const { return (loss - floor) / width(); }
  double FromUnit(double share) const { return floor + share * width(); }
  bool operator==(const LossRange&) const = default;
};

inline constexpr LossRange kZeroOneLoss{0, 1};

}  // namespace shiftcert
