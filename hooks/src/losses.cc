#include "shiftcert/hooks/losses.h"

#include "boundary.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert {

absl::StatusOr<LossSummary> CountErrors(const at::Tensor& scores, const at::Tensor& labels) {
  constexpr std::string_view kName = "CountErrors";
  return internal::Guarded(kName, [&]() -> absl::StatusOr<LossSummary> {
    if (scores.dim() != 2 || scores.size(1) < 2 || labels.dim() != 1 ||
        labels.size(0) != scores.size(0) || labels.is_floating_point()) {
      return absl::InvalidArgumentError(
          "scores must be [rows, at least 2 classes] and labels [rows] integers");
    }
    internal::Check check(kName);
    const auto refuse = [&](const at::Tensor& bad, std::string_view fault) {
      const std::vector<int64_t> rows = internal::ToVector<int64_t>(bad.nonzero());
      if (!rows.empty())
        check.That(false, absl::StrCat(rows.size(), " rows have ", fault, ", first row ", rows[0]));
    };
    refuse(scores.isnan().any(1), "a NaN score");
    refuse(labels.lt(0).logical_or(labels.ge(scores.size(1))), "a label that is no class");
    SHIFTCERT_RETURN_IF_ERROR(check.status());
    return LossSummary::OfErrors(scores.argmax(1).ne(labels).sum().item<int64_t>(), labels.size(0));
  });
}

absl::StatusOr<LossSummary> SummariseLosses(const at::Tensor& losses, LossRange range) {
  return internal::Guarded("SummariseLosses", [&]() -> absl::StatusOr<LossSummary> {
    if (!losses.defined() || losses.dim() != 1) {
      return absl::InvalidArgumentError("losses must hold one value per row (reduction 'none')");
    }
    return LossSummary::Of(internal::ToVector<double>(losses), range);
  });
}

}  // namespace shiftcert
