#include "shiftcert/bounds/tail_gap.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "numerics.h"
#include "renyi2_setting.h"
#include "search.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

double SideCost(Sides sides) { return sides == Sides::kTwo ? std::numbers::ln2 : 0; }

// The least of curve(order) + price / (order - 1).
absl::StatusOr<Minimum> BestOrder(std::string_view name, const RenyiCurve& curve, double price) {
  Check check("Theorem8BestOrders");
  const auto cost = [&](double above_one) {
    const double order = 1 + above_one;
    const double divergence = curve(order);
    if (check.ok()) check.NonNegative(name, divergence);
    return divergence + price / (order - 1);
  };
  const Minimum best = MinimiseOverScales(cost, 1e-12, 1e15);
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  return Minimum{1 + best.at, best.value};
}

}  // namespace

absl::StatusOr<double> Theorem8Radius(const Renyi2Setting& setting, double delta, Sides sides) {
  SHIFTCERT_RETURN_IF_ERROR(CheckSetting("Theorem8Radius", setting).Delta("delta", delta).status());
  return Radius(setting, setting.renyi2_information - 3 * std::log(delta) + SideCost(sides));
}

absl::StatusOr<double> Theorem8Tail(const Renyi2Setting& setting, double radius, Sides sides) {
  SHIFTCERT_RETURN_IF_ERROR(
      CheckSetting("Theorem8Tail", setting).Positive("radius", radius).status());
  const auto rows = static_cast<double>(setting.rows);
  const double cost =
      RoundUp(setting.renyi2_information + rows * setting.renyi2_shift + SideCost(sides));
  const double deviations = radius / std::sqrt(setting.sigma2);
  const double evidence = RoundDown(rows * (deviations * (deviations / 2)));
  if (evidence <= cost) return 1.0;
  return std::clamp(RoundUp(std::exp((cost - evidence) / 3)), kLeastNormal, 1.0);
}

absl::StatusOr<RadiusAtOrders> Theorem8BestOrders(double sigma2, int64_t rows,
                                                  const RenyiCurve& shift,
                                                  const RenyiCurve& information, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(Check("Theorem8BestOrders")
                                .Positive("sigma2", sigma2)
                                .AtLeast("rows", rows, 1)
                                .That(shift && information, "both curves must be given")
                                .Delta("delta", delta)
                                .status());
  const auto n = static_cast<double>(rows);
  const double price = -std::log(delta);
  SHIFTCERT_ASSIGN_OR_RETURN(const Minimum per_row, BestOrder("shift", shift, price / n));
  SHIFTCERT_ASSIGN_OR_RETURN(const Minimum whole, BestOrder("information", information, price));
  return RadiusAtOrders{
      .value = SubGaussianRadius(sigma2, per_row.value + (whole.value + price) / n),
      .shift_order = per_row.at,
      .information_order = whole.at};
}

}  // namespace shiftcert::bounds
