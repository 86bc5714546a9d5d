#include "shiftcert/bounds/tail_gap.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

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
  const double evidence = RoundDown(rows * (radius / setting.sigma2) * radius / 2);
  if (evidence <= cost) return 1.0;
  return std::clamp(RoundUp(std::exp((cost - evidence) / 3)), std::numeric_limits<double>::min(),
                    1.0);
}

absl::StatusOr<RenyiCurve> RenyiCurveOf(std::span<const double> train,
                                        std::span<const double> deploy) {
  Check check("RenyiCurveOf");
  const double train_sum = CheckLaw(check, "train", train);
  const double deploy_sum = CheckLaw(check, "deploy", deploy);
  check.That(train.size() == deploy.size(), "deploy", "have as many letters as train",
             deploy.size());
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  struct Letter {
    double mass;
    double log_ratio;
  };
  std::vector<Letter> letters;
  double largest = 0;
  for (size_t i = 0; i < train.size(); ++i) {
    if (train[i] == 0) continue;
    const double mass = train[i] / train_sum;
    letters.push_back({mass, std::log(mass) - std::log(deploy[i] / deploy_sum)});
    largest = std::max(largest, letters.back().log_ratio);
  }
  return RenyiCurve([letters, largest](double order) {
    if (largest == kInfinity || !(order > 1)) return kInfinity;
    double sum = 0;
    for (const Letter& letter : letters) {
      sum += letter.mass * std::exp((order - 1) * (letter.log_ratio - largest));
    }
    const double roundings = 4 * static_cast<double>(letters.size() + 4);
    const double log_sum = std::log(std::max(RoundUp(sum, roundings), 1e-300));
    return std::max(0.0, largest + std::min(0.0, log_sum) / (order - 1)) + 1e-12;
  });
}

absl::StatusOr<OrderedRadius> Theorem8BestOrders(double sigma2, int64_t rows,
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
  return OrderedRadius{
      .value = SubGaussianRadius(sigma2, per_row.value + (whole.value + price) / n),
      .shift_order = per_row.at,
      .information_order = whole.at};
}

}  // namespace shiftcert::bounds
