#include "shiftcert/bounds/planning.h"

#include <cmath>
#include <optional>

#include "bound/calculator.h"

namespace shiftcert::cli::bound {
namespace {

constexpr Input kTargetGap{"target", Input::kNumber, "The largest expected gap to accept"};
constexpr Input kTargetRisk{"target", Input::kNumber, "The largest risk to accept"};

template <class Number>
Answer ValueOrNone(const absl::StatusOr<std::optional<Number>>& plan) {
  if (!plan.ok()) return plan.status();
  if (!plan->has_value()) return Json{{"value", nullptr}};
  return std::isfinite(**plan) ? Json{{"value", **plan}} : Value(**plan);
}

Answer Rows(const Arguments& in) {
  return ValueOrNone(bounds::RowsForGap(in.Number("sigma2"), in.Number("gamma"),
                                        in.Number("information"), in.Number("target")));
}

Answer Crossover(const Arguments& in) {
  return ValueOrNone(bounds::RowsWhereShiftDominates(in.Number("gamma"), in.Number("information")));
}

Answer Shift(const Arguments& in) {
  return ValueOrNone(bounds::LargestShiftForGap(in.Number("sigma2"), in.Number("information"),
                                                in.Count("n"), in.Number("target")));
}

Answer BreakingShift(const Arguments& in) {
  return ValueOrNone(bounds::LargestShiftForRisk(in.Number("risk"), in.Number("target")));
}

Answer Holdout(const Arguments& in) {
  return ValueOrNone(bounds::HoldoutRowsForRisk(in.Number("mean"), in.Number("gamma"),
                                                in.Number("target"), in.Number("delta")));
}

Answer Misspecified(const Arguments& in) {
  const auto base = [&](int64_t rows) { return in.Number("base-scale") / std::sqrt(rows); };
  const auto stability = [&](int64_t) { return in.Number("total-beta"); };
  return ValueOrNone(bounds::RowsUnderMisspecification(in.Number("sigma2"), in.Number("gamma"),
                                                       base, stability, in.Number("target"),
                                                       in.Number("delta")));
}

}  // namespace

Calculators PlanningCalculators() {
  return {
      {"plan-rows",
       "The fewest rows at which cor1 meets the target, if any up to 1e15 do",
       {kSigma2, kGamma, kInformation, kTargetGap},
       Rows},
      {"plan-crossover",
       "The rows beyond which shift outweighs overfitting in cor1, if it ever does",
       {kGamma, kInformation},
       Crossover},
      {"plan-shift",
       "The largest KL(train || deploy) at which cor1 meets the target, if any does",
       {kSigma2, kRows, kInformation, kTargetGap},
       Shift},
      {"plan-breaking-shift",
       "The largest KL(train || deploy) that keeps a risk in [0, 1] within the target, if any does",
       {{"risk", Input::kNumber, "An upper bound on the risk under the training law"}, kTargetRisk},
       BreakingShift},
      {"plan-holdout",
       "The fewest held-out rows that prove the target under shift, if any do",
       {{"mean", Input::kNumber, "The mean loss, in [0, 1], that you expect on them"},
        kGamma,
        kTargetRisk,
        kDelta},
       Holdout},
      {"plan-misspecified",
       "The rows from which thm10 meets the target, if it ever does",
       {kClassSigma2,
        kMisspecification,
        {"base-scale", Input::kNumber,
         "Within the model class, the excess risk is at most this over sqrt(n), with probability 1 "
         "- delta / 2"},
        {"total-beta", Input::kNumber, "Each row's stability is at most this over n"},
        {"target", Input::kNumber, "The largest excess risk to accept"},
        kDelta},
       Misspecified},
  };
}

}  // namespace shiftcert::cli::bound
