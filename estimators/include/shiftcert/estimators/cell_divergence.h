#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/core/evidence.h"
#include "shiftcert/estimators/cell_counts.h"
#include "shiftcert/estimators/divergence.h"

// D(p || q) between the laws of the CELLS of two independent samples of independent rows. It is at
// most the divergence between whole rows; cell_shift.h takes the step to those. The cells must be
// fixed before the counted rows are seen. Safe to call from any thread, each with its own ledger.
// Proof note: docs/proofs/cell-divergence.md.
namespace shiftcert::estimators {

enum class Looks {
  // The numbers of rows did not depend on the cells they fell in.
  kOne,
  // Holds at once for every size of both samples, for one divergence and delta. Every call charges
  // its ledger, but only the first look need be charged to the budget: give the rest a spare one.
  kRepeated,
};

struct CellEstimate {
  // Corrected for bias, so it is finite and may be negative. No bound of any kind.
  double value = 0;
  // The divergence between the observed frequencies. It may be infinite.
  double plug_in = 0;
  // What each cell carries of the divergence: non-negative, with sum 1 unless all are 0.
  std::vector<double> shares;
  // The fraction of each sample that lies in cells which the other left empty.
  double only_in_p = 0;
  double only_in_q = 0;
  Basis basis;
};

// Which side it bounds is in the name of the function that gave it.
struct ConfidenceBound {
  double value = 0;
  Basis basis;
};

// Each sample needs a row.
absl::StatusOr<CellEstimate> EstimateCellDivergence(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q);

// Each is wrong with probability at most `delta`, which is at least 1e-200 and is charged to
// `ledger` unless the call is refused. For KL, chi-squared and orders above 1, a cell that `q` left
// empty makes the upper bound infinite, as nothing rules out that its probability is 0: pool rare
// cells beforehand. Cost: linear in the cells.
absl::StatusOr<ConfidenceBound> CellDivergenceUpper(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q, DeltaLedger& ledger,
                                                    double delta, Looks looks = Looks::kOne);
absl::StatusOr<ConfidenceBound> CellDivergenceLower(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q, DeltaLedger& ledger,
                                                    double delta, Looks looks = Looks::kOne);

}  // namespace shiftcert::estimators
