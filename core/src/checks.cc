#include "shiftcert/core/internal/checks.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

namespace shiftcert::internal {

Check& Check::That(bool holds, std::string_view fault) {
  if (!holds) absl::StrAppend(&faults_, faults_.empty() ? "" : ". ", fault);
  return *this;
}

Check& Check::That(bool holds, std::string_view name, std::string_view rule, double value) {
  return holds ? *this : That(false, absl::StrCat(name, " must ", rule, "; got ", value));
}

Check& Check::Finite(std::string_view name, double value) {
  return That(std::isfinite(value), name, "be finite", value);
}

Check& Check::Positive(std::string_view name, double value) {
  return That(value > 0 && std::isfinite(value), name, "be positive and finite", value);
}

Check& Check::NonNegative(std::string_view name, double value) {
  return That(value >= 0, name, "be at least 0", value);
}

Check& Check::Probability(std::string_view name, double value) {
  return That(value >= 0 && value <= 1, name, "lie in [0, 1]", value);
}

Check& Check::Delta(std::string_view name, double value) {
  return That(value > 0 && value < 1, name, "lie in (0, 1)", value);
}

Check& Check::AtLeast(std::string_view name, int64_t value, int64_t least) {
  if (value >= least) return *this;
  return That(false, absl::StrCat(name, " must be at least ", least, "; got ", value));
}

Check& Check::Range(std::string_view name, LossRange range) {
  if (range.floor < range.ceiling && std::isfinite(range.width())) return *this;
  return That(false, absl::StrCat(name, " must be a finite range, floor first; got [", range.floor,
                                  ", ", range.ceiling, "]"));
}

Check& Check::Losses(std::string_view name, std::span<const double> losses, LossRange range) {
  const auto outside = [range](double loss) { return !range.Contains(loss); };
  const auto first = std::ranges::find_if(losses, outside);
  if (first == losses.end()) return *this;
  return That(false,
              absl::StrCat(name, " must lie in the declared range [", range.floor, ", ",
                           range.ceiling, "]; got ", *first, " at row ", first - losses.begin(),
                           " (", std::ranges::count_if(losses, outside), " of ", losses.size(),
                           " rows are outside it)"));
}

Check& Check::Profile(std::string_view name, const RowProfile& profile) {
  double rows = 0;
  for (const RowGroup& group : profile) {
    if (group.rows < 0) return That(false, name, "have no negative row count", group.rows);
    if (!(group.value >= 0)) return NonNegative(name, group.value);
    rows += static_cast<double>(group.rows);
  }
  return That(rows >= 1 && rows <= 1e18, name, "cover between 1 and 1e18 rows", rows);
}

absl::Status Check::status() const {
  return ok() ? absl::OkStatus()
              : absl::InvalidArgumentError(absl::StrCat(function_, ": ", faults_));
}

}  // namespace shiftcert::internal
