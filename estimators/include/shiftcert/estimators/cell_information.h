#pragma once

#include <absl/status/statusor.h>

#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/estimators/cell_divergence.h"

// Mutual information, in nats, between two views of the same rows. `joint` counts the pair (x, y)
// in cell x * y_cells + y. The rules of cell_divergence.h apply, but empty cells do no harm. It is
// at most the information between what the views were computed from. Proof note:
// docs/proofs/cell-information.md.
namespace shiftcert::estimators {

// Leaves `only_in_p` and `only_in_q` at 0.
absl::StatusOr<CellEstimate> EstimateCellInformation(const CellCounts& joint, int y_cells);

absl::StatusOr<ConfidenceBound> CellInformationUpper(const CellCounts& joint, int y_cells,
                                                     DeltaLedger& ledger, double delta,
                                                     Looks looks = Looks::kOne);
absl::StatusOr<ConfidenceBound> CellInformationLower(const CellCounts& joint, int y_cells,
                                                     DeltaLedger& ledger, double delta,
                                                     Looks looks = Looks::kOne);

}  // namespace shiftcert::estimators
