#include "shiftcert/bounds/pac_bayes.h"

#include <cmath>

#include "coin_kl.h"
#include "numerics.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {

absl::StatusOr<double> PacBayesKl(double train_risk, double kl_posterior_prior, int64_t rows,
                                  double delta) {
  SHIFTCERT_RETURN_IF_ERROR(Check("PacBayesKl")
                                .Probability("train_risk", train_risk)
                                .NonNegative("kl_posterior_prior", kl_posterior_prior)
                                .AtLeast("rows", rows, 1)
                                .Delta("delta", delta)
                                .status());
  const auto n = static_cast<double>(rows);
  const double nats = kl_posterior_prior + std::log(2 * std::sqrt(n)) - std::log(delta);
  return KlUpper(train_risk, RoundUp(nats / n));
}

absl::StatusOr<double> Occam(double train_risk, double code_nats, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(Check("Occam")
                                .Probability("train_risk", train_risk)
                                .NonNegative("code_nats", code_nats)
                                .AtLeast("rows", rows, 1)
                                .Delta("delta", delta)
                                .status());
  return KlUpper(train_risk, RoundUp((code_nats - std::log(delta)) / static_cast<double>(rows)));
}

}  // namespace shiftcert::bounds
