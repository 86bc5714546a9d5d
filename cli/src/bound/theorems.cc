#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <string>

#include "bound/calculator.h"
#include "shiftcert/bounds/cumulant.h"
#include "shiftcert/bounds/erm_excess.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/gaussian_noise.h"
#include "shiftcert/bounds/misspecification.h"
#include "shiftcert/bounds/tail_gap.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::cli::bound {
namespace {

using internal::Check;

constexpr Input kShift{"renyi2-shift", Input::kNumber,
                       "An upper bound on the Renyi divergence D_2(train || deploy)"};
constexpr Input kDependence{
    "renyi2-information", Input::kNumber,
    "An upper bound on D_2(P_WS || P_W P_S): ln K for a choice among K outputs"};
constexpr Input kSides{"sides", Input::kCount, "1 for the gap, 2 for its absolute value", "1"};
constexpr Input kVariance{
    "variance", Input::kNumber,
    "The variance factor of a sub-Gaussian or sub-gamma tail; give this or --width", ""};
constexpr Input kScale{"scale", Input::kNumber, "With --variance, the scale of a sub-gamma tail",
                       ""};
constexpr Input kWidth{"width", Input::kNumber, "The length of an interval that holds the loss",
                       ""};
constexpr Input kIndependentGap{
    "independent-gap", Input::kNumber,
    "D_3(0): the gap of an output that has the same law but ignores the data"};

absl::StatusOr<bounds::CumulantBound> CumulantOf(const Arguments& in) {
  if (in.Has("width") && !in.Has("variance") && !in.Has("scale"))
    return bounds::BoundedCumulant(in.Number("width"));
  if (in.Has("variance") && !in.Has("width")) {
    return bounds::SubGammaCumulant(in.Number("variance"),
                                    in.Has("scale") ? in.Number("scale") : 0);
  }
  return absl::InvalidArgumentError("give either --width, or --variance with an optional --scale");
}

bounds::Renyi2Setting SettingOf(const Arguments& in) {
  return {in.Number("sigma2"), in.Count("n"), in.Number("renyi2-shift"),
          in.Number("renyi2-information")};
}

absl::StatusOr<bounds::Sides> SidesOf(const Arguments& in) {
  const int64_t sides = in.Count("sides");
  SHIFTCERT_RETURN_IF_ERROR(
      Check("thm8").That(sides == 1 || sides == 2, "--sides", "be 1 or 2", sides).status());
  return sides == 1 ? bounds::Sides::kOne : bounds::Sides::kTwo;
}

Answer Theorem1(const Arguments& in) {
  return Value(bounds::Corollary1Gap(in.Number("sigma2"), in.Has("gamma") ? in.Number("gamma") : 0,
                                     in.Number("information"), in.Count("n")));
}

Answer Theorem3(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::CumulantBound cumulant, CumulantOf(in));
  return Value(
      bounds::Theorem3Gap(cumulant, in.Number("gamma"), in.Number("information"), in.Count("n")));
}

Answer Theorem5(const Arguments& in) {
  return Value(bounds::Theorem5Gap(in.Number("sigma2"), in.Has("gamma") ? in.Number("gamma") : 0,
                                   in.Profile("information")));
}

Answer Theorem5Unit(const Arguments& in) {
  return Value(bounds::Theorem5UnitGap(in.Number("gamma"), in.Profile("information")));
}

Answer Theorem5Kl(const Arguments& in) {
  return Value(bounds::Theorem5KlRisk(in.Number("train-risk"), in.Number("gamma"),
                                      in.Profile("information")));
}

Answer Theorem6(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::CumulantBound cumulant, CumulantOf(in));
  const double start = in.Number("independent-gap");
  const double nats = in.Number("information");
  SHIFTCERT_ASSIGN_OR_RETURN(const double tight,
                             bounds::Theorem6Lower(cumulant, start, nats, in.Count("n")));
  SHIFTCERT_ASSIGN_OR_RETURN(const double loose,
                             bounds::Theorem6Equation42(cumulant, start, nats, in.Count("n")));
  return Json{{"value", JsonNumber(tight)}, {"equation_42", JsonNumber(loose)}};
}

Answer Corollary2(const Arguments& in) {
  return Value(bounds::Corollary2Lower(in.Number("alpha2"), in.Number("independent-gap"),
                                       in.Number("information"), in.Count("n")));
}

Answer Theorem8(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::Sides sides, SidesOf(in));
  return Value(bounds::Theorem8Radius(SettingOf(in), in.Number("delta"), sides));
}

Answer Theorem8Tail(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::Sides sides, SidesOf(in));
  return Value(bounds::Theorem8Tail(SettingOf(in), in.Number("radius"), sides));
}

// slope * order + ceiling, from the flags that start with `name`.
absl::StatusOr<bounds::RenyiCurve> LineOf(const Arguments& in, const std::string& name) {
  const std::string slope_flag = name + "-slope";
  const std::string ceiling_flag = name + "-ceiling";
  const double slope = in.Has(slope_flag) ? in.Number(slope_flag) : 0;
  const double ceiling = in.Has(ceiling_flag) ? in.Number(ceiling_flag) : 0;
  SHIFTCERT_RETURN_IF_ERROR(
      Check("thm8-orders")
          .That(in.Has(slope_flag) != in.Has(ceiling_flag),
                absl::StrCat("give one of --", slope_flag, " and --", ceiling_flag))
          .NonNegative(slope_flag, slope)
          .NonNegative(ceiling_flag, ceiling)
          .status());
  return bounds::RenyiCurve([=](double order) { return slope * order + ceiling; });
}

absl::StatusOr<bounds::RenyiCurve> ShiftCurveOf(const Arguments& in) {
  if (!in.Has("mu-train") && !in.Has("mu-test")) return LineOf(in, "shift");
  if (in.Has("mu-train") && in.Has("mu-test") && !in.Has("shift-slope") &&
      !in.Has("shift-ceiling")) {
    return bounds::RenyiCurveOf(in.List("mu-train"), in.List("mu-test"));
  }
  return absl::InvalidArgumentError("--mu-train and --mu-test go together, without --shift-*");
}

Answer Theorem8Orders(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::RenyiCurve shift, ShiftCurveOf(in));
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::RenyiCurve information, LineOf(in, "information"));
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::RadiusAtOrders best,
                             bounds::Theorem8BestOrders(in.Number("sigma2"), in.Count("n"), shift,
                                                        information, in.Number("delta")));
  return Json{{"value", JsonNumber(best.value)},
              {"shift_order", best.shift_order},
              {"information_order", best.information_order}};
}

Answer Theorem9(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::Theorem9Bound half,
                             bounds::Theorem9Excess(SettingOf(in), in.Number("delta")));
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::Theorem9Bound best,
                             bounds::Theorem9ExcessBestSplit(SettingOf(in), in.Number("delta")));
  return Json{{"value", JsonNumber(half.value)},
              {"best_radius", JsonNumber(half.best_radius)},
              {"chosen_radius", JsonNumber(half.chosen_radius)},
              {"at_best_split", JsonNumber(best.value)}};
}

Answer Theorem10(const Arguments& in) {
  RowProfile betas = in.Profile("beta");
  if (betas.size() == 1 && !absl::StrContains(in.Text("beta"), 'x')) betas[0].rows = in.Count("n");
  const double base = in.Number("base-excess");
  Check check("thm10");
  check.NonNegative("--base-excess", base)
      .Delta("--delta", in.Number("delta"))
      .AtLeast("--n", in.Count("n"), 1);
  if (check.ok() && check.Profile("--beta", betas).ok()) {
    check.That(RowCount(betas) == in.Count("n"), "--beta", "hold one value, or --n of them",
               RowCount(betas));
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  const double sigma2 = in.Number("sigma2");
  const double gamma = in.Number("gamma");
  const double half = in.Number("delta") / 2;
  SHIFTCERT_ASSIGN_OR_RETURN(const bounds::Theorem10Bound bound,
                             bounds::Theorem10Increment(sigma2, gamma, betas, half));
  SHIFTCERT_ASSIGN_OR_RETURN(const double sure,
                             bounds::Theorem10SureIncrement(sigma2, gamma, betas));
  SHIFTCERT_ASSIGN_OR_RETURN(const double loose,
                             bounds::Theorem10Equation22(sigma2, gamma, betas, half));
  return Json{{"value", JsonNumber(base + bound.value)},
              {"shift", JsonNumber(bound.shift)},
              {"stability", JsonNumber(bound.stability)},
              {"equation_21", JsonNumber(base + sure)},
              {"equation_22_corrected", JsonNumber(base + loose)}};
}

Answer NoisyInformation(const Arguments& in) {
  SHIFTCERT_ASSIGN_OR_RETURN(const double each,
                             bounds::SubsampledGaussianInformation(in.Number("sampling-rate"),
                                                                   in.Number("noise-multiplier")));
  return Value(in.Count("steps") > 0 ? each * in.Number("steps") : 0);
}

}  // namespace

Calculators TheoremCalculators() {
  return {
      {"thm1",
       "Upper bound on the expected gap, with no shift",
       {kSigma2, kRows, kInformation},
       Theorem1},
      {"cor1",
       "Upper bound on the expected gap under shift",
       {kSigma2, kRows, kGamma, kInformation},
       Theorem1},
      {"thm3",
       "Upper bound on the expected gap, from the loss's lower tail in deployment; for a "
       "non-negative loss, --variance may be its largest second moment",
       {kVariance, kScale, kWidth, kRows, kGamma, kInformation},
       Theorem3},
      {"thm4",
       "Upper bound on the expected gap from each row's information, with no shift",
       {kSigma2, kRowInformation},
       Theorem5},
      {"thm5",
       "Upper bound on the expected gap from each row's information",
       {kSigma2, kGamma, kRowInformation},
       Theorem5},
      {"thm5-unit",
       "Upper bound on the expected gap of a loss in [0, 1]; tighter than thm5",
       {kGamma, kRowInformation},
       Theorem5Unit},
      {"thm5-kl",
       "Upper bound on the expected risk in deployment of a loss in [0, 1]",
       {{"train-risk", Input::kNumber,
         "An upper bound on the training loss, averaged over training sets"},
        kGamma,
        kRowInformation},
       Theorem5Kl},
      {"thm6",
       "Lower bound on the expected gap, from the loss's upper tail over the output's law",
       {kVariance, kScale, kWidth, kRows, kIndependentGap, kInformation},
       Theorem6},
      {"cor2",
       "Lower bound on the expected gap; looser than thm6",
       {{"alpha2", Input::kNumber, "The loss's sub-Gaussian constant over the output's law"},
        kRows,
        kIndependentGap,
        kInformation},
       Corollary2},
      {"thm8",
       "Upper bound on one run's gap, with probability 1 - delta",
       {kSigma2, kRows, kShift, kDependence, kDelta, kSides},
       Theorem8},
      {"thm8-tail",
       "Upper bound on the chance that one run's gap reaches the radius",
       {kSigma2,
        kRows,
        kShift,
        kDependence,
        {"radius", Input::kNumber, "The gap in question"},
        kSides},
       Theorem8Tail},
      {"thm8-orders",
       "Upper bound on one run's gap, with probability 1 - delta, at the best Renyi orders",
       {kSigma2,
        kRows,
        kDelta,
        {"shift-slope", Input::kNumber, "D_a(train || deploy) <= a * slope at every order a", ""},
        {"shift-ceiling", Input::kNumber, "Or: an upper bound on it at every order", ""},
        {"mu-train", Input::kList, "Or: the training law on a finite set", ""},
        {"mu-test", Input::kList, "With --mu-train, the deployment law", ""},
        {"information-slope", Input::kNumber, "D_a(P_WS || P_W P_S) <= a * slope at every order a",
         ""},
        {"information-ceiling", Input::kNumber, "Or: an upper bound on it at every order", ""}},
       Theorem8Orders},
      {"thm9",
       "Upper bound on the excess risk in deployment of an exact minimiser of the training loss, "
       "with probability 1 - delta",
       {kSigma2, kRows, kShift, kDependence, kDelta},
       Theorem9},
      {"thm10",
       "Upper bound on a stable algorithm's excess risk under a misspecified model, with "
       "probability 1 - delta",
       {kClassSigma2,
        kRows,
        kMisspecification,
        {"beta", Input::kProfile,
         "The most that replacing a row can move the loss: one value for all rows, or one for "
         "each, such as 3x0.5,97x0.01"},
        {"base-excess", Input::kNumber,
         "The excess risk within the model class, with probability 1 - delta / 2"},
        kDelta},
       Theorem10},
      {"noisy-information",
       "Upper bound on I(W;Z_i) after noisy, clipped gradient steps",
       {{"sampling-rate", Input::kNumber,
         "The chance that a row joins a batch, independently of all else; shuffling does not "
         "qualify"},
        {"noise-multiplier", Input::kNumber,
         "The deviation of the noise on the sum of gradients, in clip norms"},
        {"steps", Input::kCount,
         "Steps taken; at a rate of 1, the batches that hold each row, one copy in each"}},
       NoisyInformation},
  };
}

}  // namespace shiftcert::cli::bound
