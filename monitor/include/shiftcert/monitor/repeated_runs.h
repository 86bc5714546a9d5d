#pragma once

#include "shiftcert/core/quantities.h"
#include "shiftcert/estimators/estimate.h"

namespace shiftcert {

// Estimates I(W;Z_i) for any learner that treats its `rows` training rows alike, from many runs on
// fresh training sets. Line r of `weights` describes run r's result, and line r of `first_rows` one
// of its training rows. Summaries of either can only lose information, so this errs low.
absl::StatusOr<RowInformation> EstimateRowInformation(
    const estimators::Rows& weights, const estimators::Rows& first_rows, int64_t rows,
    const estimators::EstimateOptions& options = {});

}  // namespace shiftcert
