#pragma once

#include <absl/status/statusor.h>

#include "shiftcert/estimators/cell_divergence.h"

// The two confidence limits on a divergence, for checked arguments with at least two cells and a
// row in each sample.
namespace shiftcert::estimators {

absl::StatusOr<double> UpperLimit(Divergence divergence, const CellCounts& p, const CellCounts& q,
                                  double delta, Looks looks);
double LowerLimit(Divergence divergence, const CellCounts& p, const CellCounts& q, double delta,
                  Looks looks);

}  // namespace shiftcert::estimators
