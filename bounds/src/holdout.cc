#include "shiftcert/bounds/holdout.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "coin_kl.h"
#include "count_tails.h"
#include "numerics.h"
#include "search.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

Check CheckCounts(std::string_view function, int64_t errors, int64_t rows, double delta) {
  return Check(function)
      .AtLeast("errors", errors, 0)
      .That(rows >= 0 && rows <= kMaxCount, "rows", "lie in [0, 1e15]", rows)
      .That(errors <= rows, "errors", "not exceed the rows sampled", errors)
      .Delta("delta", delta);
}

absl::Status CheckAudit(std::string_view function, int64_t errors, int64_t sampled,
                        int64_t population, double delta) {
  return CheckCounts(function, errors, sampled, delta)
      .That(population >= sampled && population <= kMaxCount, "population",
            "lie between the rows sampled and 1e15", population)
      .status();
}

absl::Status CheckMean(std::string_view function, double mean_loss, int64_t rows, double delta) {
  return Check(function)
      .Probability("mean_loss", mean_loss)
      .AtLeast("rows", rows, 0)
      .Delta("delta", delta)
      .status();
}

// Infinite for no rows.
double Budget(int64_t rows, double delta) {
  return RoundUp(-std::log(delta) / static_cast<double>(rows));
}

absl::StatusOr<double> BernsteinRadius(std::string_view function, double mean_loss,
                                       double sample_variance, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckMean(function, mean_loss, rows, delta));
  SHIFTCERT_RETURN_IF_ERROR(
      Check(function).Probability("sample_variance", sample_variance).status());
  if (rows < 2) return 1.0;
  const auto n = static_cast<double>(rows);
  const double nats = std::numbers::ln2 - std::log(delta);
  return RoundUp(std::sqrt(2 * sample_variance * nats / n) + 7 * nats / (3 * (n - 1)));
}

int64_t MostErrors(int64_t errors, int64_t sampled, int64_t population, double delta) {
  if (sampled == 0) return population;
  if (sampled == population) return errors;
  const double log_delta = std::log(delta);
  const auto next_is_refuted = [&](int64_t marked) {
    return LogHypergeometricAtMost(errors, sampled, marked + 1, population) <= log_delta;
  };
  return FirstInteger(next_is_refuted, errors, population - sampled + errors);
}

}  // namespace

absl::StatusOr<double> ClopperPearsonUpper(int64_t errors, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckCounts("ClopperPearsonUpper", errors, rows, delta).status());
  if (errors == rows) return 1.0;
  const double rate = static_cast<double>(errors) / static_cast<double>(rows);
  const double log_delta = std::log(delta);
  return LastSafePoint([&](double p) { return LogBinomialAtMost(errors, rows, p) - log_delta; },
                       KlUpper(RoundUp(rate, 1), Budget(rows, delta)), rate);
}

absl::StatusOr<double> ClopperPearsonLower(int64_t errors, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckCounts("ClopperPearsonLower", errors, rows, delta).status());
  if (errors == 0) return 0.0;
  const double rate = static_cast<double>(errors) / static_cast<double>(rows);
  const double log_delta = std::log(delta);
  return LastSafePoint([&](double p) { return LogBinomialAtLeast(errors, rows, p) - log_delta; },
                       KlLower(RoundDown(rate, 1), Budget(rows, delta)), rate);
}

absl::StatusOr<int64_t> HypergeometricUpper(int64_t errors, int64_t sampled, int64_t population,
                                            double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckAudit("HypergeometricUpper", errors, sampled, population, delta));
  return MostErrors(errors, sampled, population, delta);
}

absl::StatusOr<int64_t> HypergeometricLower(int64_t errors, int64_t sampled, int64_t population,
                                            double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckAudit("HypergeometricLower", errors, sampled, population, delta));
  return population - MostErrors(sampled - errors, sampled, population, delta);
}

absl::StatusOr<double> ChernoffKlUpper(double mean_loss, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckMean("ChernoffKlUpper", mean_loss, rows, delta));
  return KlUpper(mean_loss, Budget(rows, delta));
}

absl::StatusOr<double> ChernoffKlLower(double mean_loss, int64_t rows, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckMean("ChernoffKlLower", mean_loss, rows, delta));
  return KlLower(mean_loss, Budget(rows, delta));
}

absl::StatusOr<double> EmpiricalBernsteinUpper(double mean_loss, double sample_variance,
                                               int64_t rows, double delta) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      const double radius,
      BernsteinRadius("EmpiricalBernsteinUpper", mean_loss, sample_variance, rows, delta));
  return std::min(1.0, RoundUp(mean_loss + radius));
}

absl::StatusOr<double> EmpiricalBernsteinLower(double mean_loss, double sample_variance,
                                               int64_t rows, double delta) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      const double radius,
      BernsteinRadius("EmpiricalBernsteinLower", mean_loss, sample_variance, rows, delta));
  return std::max(0.0, RoundDown(mean_loss - radius));
}

}  // namespace shiftcert::bounds
