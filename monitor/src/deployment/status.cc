#include "deployment/status.h"

#include <algorithm>
#include <numeric>

#include "shiftcert/bounds/kl.h"

namespace shiftcert {

std::string_view Name(WindowStatus status) {
  return deployment::kStatusNames[static_cast<int>(status)];
}

namespace deployment {
namespace {

// So few rows that a cell may be empty by chance.
bool TooFewRows(const Baseline& baseline, const Tally& tally) {
  const double counted = std::accumulate(baseline.cells.begin(), baseline.cells.end(), 0.0);
  return tally.rows * (std::ranges::min(baseline.cells) / counted) < 5;
}

}  // namespace

WindowStatus StatusOf(const RiskReport& report, const Baseline& baseline, const Tally& tally,
                      std::optional<double> limit) {
  const Certificate* basis = report.basis();
  if (basis == nullptr) {
    return report.withdrawn && tally.rows > 0 ? WindowStatus::kAssumptionRefuted
                                              : WindowStatus::kInsufficientData;
  }
  if (!report.audited) {
    const bool empty_cell = std::ranges::count(tally.cells, 0) > 0;
    if (empty_cell && TooFewRows(baseline, tally)) return WindowStatus::kInsufficientData;
    if (empty_cell || 2 * tally.unseen > tally.rows) return WindowStatus::kNoOverlap;
  }
  return StatusBetween(*report.lower_bound, basis->bound(), basis->vacuous(), limit);
}

WindowStatus StatusBetween(double lower, double upper, bool vacuous, std::optional<double> limit) {
  if (limit && lower > *limit) return WindowStatus::kOverLimit;
  if (vacuous) return WindowStatus::kVacuous;
  return !limit || upper <= *limit ? WindowStatus::kOk : WindowStatus::kUnproven;
}

absl::StatusOr<double> BreakingShift(LossRange range, double bound, double limit) {
  return bounds::BinaryKl(range.ToUnit(std::min(bound, limit)), range.ToUnit(limit));
}

}  // namespace deployment
}  // namespace shiftcert
