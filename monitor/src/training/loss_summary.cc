#include "shiftcert/monitor/loss_summary.h"

#include <algorithm>
#include <numeric>

#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert {

absl::StatusOr<LossSummary> LossSummary::Of(std::span<const double> losses, LossRange range) {
  internal::Check check("LossSummary");
  check.Range("the loss range", range).AtLeast("the number of losses", std::ssize(losses), 1);
  if (check.ok()) check.Losses("losses", losses, range);
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  LossSummary summary;
  summary.rows_ = std::ssize(losses);
  summary.sum_ = static_cast<double>(std::accumulate(losses.begin(), losses.end(), 0.0L));
  summary.range_ = range;
  return summary;
}

absl::StatusOr<LossSummary> LossSummary::OfErrors(int64_t errors, int64_t rows) {
  SHIFTCERT_RETURN_IF_ERROR(
      internal::Check("LossSummary")
          .AtLeast("rows", rows, 1)
          .That(errors >= 0 && errors <= rows, "errors", "lie in [0, rows]", errors)
          .status());
  LossSummary summary;
  summary.rows_ = rows;
  summary.sum_ = static_cast<double>(errors);
  summary.range_ = kZeroOneLoss;
  summary.counts_errors_ = true;
  return summary;
}

absl::Status LossSummary::Merge(const LossSummary& other) {
  if (range_ != other.range_ || counts_errors_ != other.counts_errors_) {
    return absl::InvalidArgumentError(
        "LossSummary::Merge: the two summaries are of different losses");
  }
  rows_ += other.rows_;
  sum_ += other.sum_;
  return absl::OkStatus();
}

double LossSummary::mean() const {
  return std::clamp(sum_ / static_cast<double>(rows_), range_.floor, range_.ceiling);
}

}  // namespace shiftcert
