#include "shiftcert/bounds/kl.h"

#include "coin_kl.h"
#include "numerics.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {

absl::StatusOr<double> BinaryKl(double p, double q) {
  SHIFTCERT_RETURN_IF_ERROR(Check("BinaryKl").Probability("p", p).Probability("q", q).status());
  return Kl(p, q);
}

absl::StatusOr<double> KlInverseUpper(double p, double budget) {
  SHIFTCERT_RETURN_IF_ERROR(
      Check("KlInverseUpper").Probability("p", p).NonNegative("budget", budget).status());
  return KlUpper(p, budget);
}

absl::StatusOr<double> KlInverseLower(double p, double budget) {
  SHIFTCERT_RETURN_IF_ERROR(
      Check("KlInverseLower").Probability("p", p).NonNegative("budget", budget).status());
  return KlLower(p, budget);
}

}  // namespace shiftcert::bounds
