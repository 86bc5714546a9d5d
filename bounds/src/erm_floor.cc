#include "shiftcert/bounds/erm_floor.h"

#include <cmath>

#include "numerics.h"
#include "shiftcert/core/internal/status_macros.h"
#include "solvers/tables.h"

namespace shiftcert::bounds {

absl::StatusOr<double> ExactErmFloor(const LossTable& loss, std::span<const double> mu_train,
                                     int64_t rows) {
  Check check("ExactErmFloor");
  CheckTable(check, "loss", loss);
  if (check.ok()) CheckLawOf(check, "mu_train", mu_train, loss[0].size());
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  const Source one = OneRow(ToMatrix(loss), ToLaw(mu_train));
  SHIFTCERT_ASSIGN_OR_RETURN(const Source many, ManyRows("ExactErmFloor", one, rows));
  return many.table.colwise().minCoeff().dot(many.law) - RoundingAllowance(one.table, rows) -
         RoundingAllowance(many.table, 1);
}

absl::StatusOr<double> ErmFloorFromData(double least_train_loss, double spread, int64_t rows,
                                        double delta) {
  SHIFTCERT_RETURN_IF_ERROR(Check("ErmFloorFromData")
                                .Finite("least_train_loss", least_train_loss)
                                .NonNegative("spread", spread)
                                .AtLeast("rows", rows, 1)
                                .Delta("delta", delta)
                                .status());
  const double radius = SubGaussianRadius(0.25, -std::log(delta) / static_cast<double>(rows));
  return RoundDown(least_train_loss - AboveUnderflow(spread * radius, spread));
}

}  // namespace shiftcert::bounds
