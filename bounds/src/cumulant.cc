#include "shiftcert/bounds/cumulant.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "coin_kl.h"
#include "numerics.h"
#include "search.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

// At least inf_t (nats + charge(cumulant(t))) / t.
template <class Charge>
absl::StatusOr<double> BestSlope(Check check, const CumulantBound& cumulant, double nats,
                                 Charge charge) {
  SHIFTCERT_RETURN_IF_ERROR(check.That(cumulant != nullptr, "cumulant must be given").status());
  const auto bound = [&](double t) {
    const double value = cumulant(t);
    if (check.ok()) check.NonNegative("cumulant(t)", value);
    return (AboveUnderflow(nats, nats) + charge(value)) / t;
  };
  const double least = MinimiseOverScales(bound, 1e-45, 1e45).value;
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  return AboveUnderflow(RoundUp(least), nats + least);
}

Check CheckInformation(std::string_view function, double information, int64_t rows) {
  return Check(function).NonNegative("information", information).AtLeast("rows", rows, 1);
}

}  // namespace

absl::StatusOr<CumulantBound> SubGaussianCumulant(double sigma2) {
  SHIFTCERT_RETURN_IF_ERROR(Check("SubGaussianCumulant").Positive("sigma2", sigma2).status());
  return SubGammaCumulant(sigma2, 0);
}

absl::StatusOr<CumulantBound> SubGammaCumulant(double variance, double scale) {
  SHIFTCERT_RETURN_IF_ERROR(Check("SubGammaCumulant")
                                .Positive("variance", variance)
                                .NonNegative("scale", scale)
                                .status());
  return CumulantBound([=](double t) {
    const double room = std::fma(-scale, t, 1);
    return room > 0 ? RoundUp(variance * (t * t / (2 * room))) : kInfinity;
  });
}

absl::StatusOr<CumulantBound> BoundedCumulant(double width) {
  SHIFTCERT_RETURN_IF_ERROR(Check("BoundedCumulant").Positive("width", width).status());
  return CumulantBound([=](double t) { return UnitCumulant(width * t); });
}

absl::StatusOr<double> Theorem3Gap(const CumulantBound& cumulant, double gamma, double information,
                                   int64_t rows) {
  return BestSlope(CheckInformation("Theorem3Gap", information, rows).NonNegative("gamma", gamma),
                   cumulant, gamma + NatsPerRow(information, rows), std::identity());
}

absl::StatusOr<double> Theorem6Lower(const CumulantBound& cumulant, double independent_gap,
                                     double information, int64_t rows) {
  SHIFTCERT_ASSIGN_OR_RETURN(const double fall,
                             BestSlope(CheckInformation("Theorem6Lower", information, rows)
                                           .Finite("independent_gap", independent_gap),
                                       cumulant, NatsPerRow(information, rows), std::identity()));
  return RoundDown(independent_gap - fall);
}

absl::StatusOr<double> Theorem6Equation42(const CumulantBound& cumulant, double independent_gap,
                                          double information, int64_t rows) {
  const auto n = static_cast<double>(rows);
  SHIFTCERT_ASSIGN_OR_RETURN(const double fall,
                             BestSlope(CheckInformation("Theorem6Equation42", information, rows)
                                           .Finite("independent_gap", independent_gap),
                                       cumulant, NatsPerRow(information, n),
                                       [n](double value) { return std::expm1(n * value) / n; }));
  return RoundDown(independent_gap - fall);
}

absl::StatusOr<double> Corollary2Lower(double alpha2, double independent_gap, double information,
                                       int64_t rows) {
  SHIFTCERT_RETURN_IF_ERROR(CheckInformation("Corollary2Lower", information, rows)
                                .Positive("alpha2", alpha2)
                                .Finite("independent_gap", independent_gap)
                                .status());
  if (information == 0) return independent_gap;
  if (information == kInfinity) return -kInfinity;
  const double radius = SubGaussianRadius(alpha2, NatsPerRow(information, rows));
  return RoundDown(independent_gap - radius * (1 + std::expm1(information) / information) / 2);
}

}  // namespace shiftcert::bounds
