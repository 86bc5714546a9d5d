#include <absl/strings/str_cat.h>

#include <string>

#include "cells/arguments.h"
#include "cells/confidence_limits.h"
#include "cells/generator.h"
#include "shiftcert/estimators/cell_divergence.h"

namespace shiftcert::estimators {
namespace {

absl::StatusOr<ConfidenceBound> Charge(double value, const std::string& purpose,
                                       const CellCounts& p, const CellCounts& q, double delta,
                                       DeltaLedger& ledger, Looks looks) {
  SHIFTCERT_RETURN_IF_ERROR(ledger.Spend(delta, purpose));
  return ConfidenceBound{value, ConfidentBasis(absl::StrCat(purpose, " (", p.cells(), " cells, ",
                                                            p.rows(), " and ", q.rows(), " rows)"),
                                               delta, looks)};
}

}  // namespace

absl::StatusOr<ConfidenceBound> CellDivergenceUpper(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q, DeltaLedger& ledger,
                                                    double delta, Looks looks) {
  Check check = CheckPair("CellDivergenceUpper", divergence, p, q);
  SHIFTCERT_RETURN_IF_ERROR(CheckDelta(check, delta).status());
  double value = Generator(divergence).is_total_variation() ? 1 : kInfinity;
  if (p.cells() == 1) {
    value = 0;
  } else if (p.rows() > 0 && q.rows() > 0) {
    SHIFTCERT_ASSIGN_OR_RETURN(value, UpperLimit(divergence, p, q, delta, looks));
  }
  return Charge(value, absl::StrCat("upper bound on cell ", divergence.name()), p, q, delta, ledger,
                looks);
}

absl::StatusOr<ConfidenceBound> CellDivergenceLower(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q, DeltaLedger& ledger,
                                                    double delta, Looks looks) {
  Check check = CheckPair("CellDivergenceLower", divergence, p, q);
  SHIFTCERT_RETURN_IF_ERROR(CheckDelta(check, delta).status());
  const bool informative = p.cells() > 1 && p.rows() > 0 && q.rows() > 0;
  return Charge(informative ? LowerLimit(divergence, p, q, delta, looks) : 0,
                absl::StrCat("lower bound on cell ", divergence.name()), p, q, delta, ledger,
                looks);
}

}  // namespace shiftcert::estimators
