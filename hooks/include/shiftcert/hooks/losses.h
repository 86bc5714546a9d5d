#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

#include "shiftcert/monitor/loss_summary.h"

namespace shiftcert {

// The 0-1 loss of [rows, classes] scores against class indices. A NaN score is an error.
absl::StatusOr<LossSummary> CountErrors(const at::Tensor& scores, const at::Tensor& labels);

// One loss per row.
absl::StatusOr<LossSummary> SummariseLosses(const at::Tensor& losses, LossRange range);

}  // namespace shiftcert
