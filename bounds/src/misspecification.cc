#include "shiftcert/bounds/misspecification.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "coin_sum.h"
#include "equation22.h"
#include "numerics.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

Check CheckInputs(std::string_view function, double sigma2, double gamma,
                  const RowProfile& stability) {
  Check check(function);
  check.Positive("sigma2", sigma2).NonNegative("gamma", gamma).Profile("stability", stability);
  if (!check.ok()) return check;
  const int64_t rows = RowCount(stability);
  return check.That(rows <= kMaxCount, "stability", "cover at most 1e15 rows", rows);
}

}  // namespace

absl::StatusOr<Theorem10Bound> Theorem10Increment(double sigma2, double gamma,
                                                  const RowProfile& stability,
                                                  double stability_delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckInputs("Theorem10Increment", sigma2, gamma, stability)
                                .Delta("stability_delta", stability_delta)
                                .status());
  Theorem10Bound bound;
  bound.total_variation = std::min(1.0, SubGaussianRadius(0.25, gamma));
  bound.shift = 2 * SubGaussianRadius(sigma2, gamma);
  bound.stability = CoinSumQuantile(stability, bound.total_variation, stability_delta);
  bound.value = bound.shift + bound.stability;
  return bound;
}

absl::StatusOr<double> Theorem10SureIncrement(double sigma2, double gamma,
                                              const RowProfile& stability) {
  SHIFTCERT_RETURN_IF_ERROR(
      CheckInputs("Theorem10SureIncrement", sigma2, gamma, stability).status());
  return 2 * SubGaussianRadius(sigma2, gamma) +
         RoundUp(SumOverRows(stability), 8 + static_cast<double>(stability.size()));
}

absl::StatusOr<double> Theorem10Equation22(double sigma2, double gamma, const RowProfile& stability,
                                           double stability_delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckInputs("Theorem10Equation22", sigma2, gamma, stability)
                                .Delta("stability_delta", stability_delta)
                                .status());
  return Equation22(sigma2, gamma, stability, stability_delta,
                    std::min(1.0, SubGaussianRadius(0.25, gamma)));
}

}  // namespace shiftcert::bounds
