#include "shiftcert/monitor/repeated_runs.h"

#include <absl/strings/str_cat.h>

#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert {

absl::StatusOr<RowInformation> EstimateRowInformation(const estimators::Rows& weights,
                                                      const estimators::Rows& first_rows,
                                                      int64_t rows,
                                                      const estimators::EstimateOptions& options) {
  SHIFTCERT_RETURN_IF_ERROR(
      internal::Check("EstimateRowInformation").AtLeast("rows", rows, 1).status());
  SHIFTCERT_ASSIGN_OR_RETURN(const estimators::Estimate estimate,
                             estimators::EstimateInformation(weights, first_rows, options));
  return RowInformation::Estimated(
      {{rows, estimate.value}},
      absl::StrCat(Name(estimate.method), ", over ", weights.rows(), " runs"));
}

}  // namespace shiftcert
