#include <absl/strings/str_cat.h>

#include <numbers>

#include "bound/calculator.h"
#include "shiftcert/bounds/betting.h"
#include "shiftcert/bounds/holdout.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/pac_bayes.h"
#include "shiftcert/bounds/worst_risk.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::cli::bound {
namespace {

constexpr Input kErrors{"errors", Input::kCount, "The errors among the rows sampled"};
constexpr Input kMean{"mean", Input::kNumber, "The rows' mean loss, for a loss in [0, 1]"};
constexpr Input kTrainLoss{"train-risk", Input::kNumber,
                           "The predictor's mean loss on the n rows, for a loss in [0, 1]"};

Answer Ends(const absl::StatusOr<double>& upper, const absl::StatusOr<double>& lower) {
  SHIFTCERT_RETURN_IF_ERROR(upper.status());
  SHIFTCERT_RETURN_IF_ERROR(lower.status());
  return Json{{"value", *upper}, {"lower", *lower}};
}

Answer KlInverse(const Arguments& in) {
  return Ends(bounds::KlInverseUpper(in.Number("risk"), in.Number("gamma")),
              bounds::KlInverseLower(in.Number("risk"), in.Number("gamma")));
}

Answer ClopperPearson(const Arguments& in) {
  return Ends(bounds::ClopperPearsonUpper(in.Count("errors"), in.Count("n"), in.Number("delta")),
              bounds::ClopperPearsonLower(in.Count("errors"), in.Count("n"), in.Number("delta")));
}

Answer Hypergeometric(const Arguments& in) {
  const int64_t errors = in.Count("errors");
  const int64_t population = in.Count("population");
  SHIFTCERT_RETURN_IF_ERROR(
      internal::Check("hypergeometric").AtLeast("--population", population, 1).status());
  SHIFTCERT_ASSIGN_OR_RETURN(
      const int64_t most,
      bounds::HypergeometricUpper(errors, in.Count("n"), population, in.Number("delta")));
  SHIFTCERT_ASSIGN_OR_RETURN(
      const int64_t least,
      bounds::HypergeometricLower(errors, in.Count("n"), population, in.Number("delta")));
  return Json{{"value", static_cast<double>(most) / static_cast<double>(population)},
              {"lower", static_cast<double>(least) / static_cast<double>(population)},
              {"most_errors", most},
              {"least_errors", least}};
}

Answer Chernoff(const Arguments& in) {
  return Ends(bounds::ChernoffKlUpper(in.Number("mean"), in.Count("n"), in.Number("delta")),
              bounds::ChernoffKlLower(in.Number("mean"), in.Count("n"), in.Number("delta")));
}

Answer Bernstein(const Arguments& in) {
  const double mean = in.Number("mean");
  const double variance = in.Number("variance");
  return Ends(bounds::EmpiricalBernsteinUpper(mean, variance, in.Count("n"), in.Number("delta")),
              bounds::EmpiricalBernsteinLower(mean, variance, in.Count("n"), in.Number("delta")));
}

Answer Betting(const Arguments& in) {
  bounds::ConfidenceSequence sequence;
  for (const RowGroup& group : in.Profile("losses")) {
    // Doubling keeps a count such as 1e12 quick.
    bounds::ConfidenceSequence copies;
    SHIFTCERT_RETURN_IF_ERROR(copies.Add(group.value));
    for (int64_t rows = group.rows; rows > 0; rows /= 2, copies.Merge(copies)) {
      if (rows % 2 == 1) sequence.Merge(copies);
    }
  }
  return Ends(sequence.Upper(in.Number("delta")), sequence.Lower(in.Number("delta")));
}

Answer AcrossShift(const Arguments& in, const absl::StatusOr<double>& before) {
  SHIFTCERT_RETURN_IF_ERROR(before.status());
  SHIFTCERT_ASSIGN_OR_RETURN(const double after,
                             bounds::KlInverseUpper(*before, in.Number("gamma")));
  return Json{{"value", after}, {"before_shift", *before}};
}

Answer PacBayes(const Arguments& in) {
  return AcrossShift(in, bounds::PacBayesKl(in.Number("train-risk"), in.Number("kl"), in.Count("n"),
                                            in.Number("delta")));
}

Answer Occam(const Arguments& in) {
  return AcrossShift(in,
                     bounds::Occam(in.Number("train-risk"), in.Number("bits") * std::numbers::ln2,
                                   in.Count("n"), in.Number("delta")));
}

Answer WorstRisk(const Arguments& in) {
  const std::string& direction = in.Text("direction");
  if (direction != "train-deploy" && direction != "deploy-train") {
    return absl::InvalidArgumentError(
        absl::StrCat("--direction must be train-deploy or deploy-train; got '", direction, "'"));
  }
  const bounds::Ball ball{direction == "train-deploy" ? bounds::Direction::kTrainDeploy
                                                      : bounds::Direction::kDeployTrain,
                          in.Number("radius"), in.Number("order")};
  return Value(
      bounds::WorstRisk(in.List("losses"), in.List("probabilities"), in.Number("ceiling"), ball));
}

}  // namespace

Calculators RiskCalculators() {
  return {
      {"kl-inverse",
       "The largest and least risk in deployment of a fixed model, for a loss in [0, 1]",
       {{"risk", Input::kNumber, "Its risk under the training law"}, kGamma},
       KlInverse},
      {"clopper-pearson",
       "Exact bounds on a fixed model's error rate, each with probability 1 - delta",
       {kErrors, kRows, kDelta},
       ClopperPearson},
      {"hypergeometric",
       "Exact bounds on the error rate of a finite set of rows, each with probability 1 - delta",
       {kErrors,
        {"n", Input::kCount, "The rows sampled, uniformly and without replacement"},
        {"population", Input::kCount, "All the rows"},
        kDelta},
       Hypergeometric},
      {"chernoff",
       "Bounds on a fixed model's risk, each with probability 1 - delta",
       {kMean, kRows, kDelta},
       Chernoff},
      {"bernstein",
       "Variance-aware bounds on a fixed model's risk, each with probability 1 - delta",
       {kMean,
        {"variance", Input::kNumber, "The losses' sample variance, with divisor n - 1"},
        kRows,
        kDelta},
       Bernstein},
      {"betting",
       "Bounds on a fixed model's risk, each with probability 1 - delta over all looks",
       {{"losses", Input::kProfile, "The losses so far, in [0, 1], such as 90x0,10x1"}, kDelta},
       Betting},
      {"pac-bayes",
       "Upper bound on a randomised predictor's risk in deployment, with probability 1 - delta",
       {kTrainLoss,
        {"kl", Input::kNumber, "KL(posterior || prior), for a prior that never saw the n rows"},
        kRows,
        kGamma,
        kDelta},
       PacBayes},
      {"occam",
       "Upper bound on a compressed model's risk in deployment, with probability 1 - delta",
       {kTrainLoss,
        {"bits", Input::kNumber, "The model's length in a prefix code that was fixed beforehand"},
        kRows,
        kGamma,
        kDelta},
       Occam},
      {"worst-risk",
       "The largest risk over a KL or Renyi ball around a known loss histogram",
       {{"losses", Input::kList, "The values of the loss"},
        {"probabilities", Input::kList, "Their probabilities under the training law"},
        {"ceiling", Input::kNumber, "The largest loss possible, seen or not"},
        {"radius", Input::kNumber, "An upper bound on the divergence"},
        {"direction", Input::kText, "train-deploy for D(train || deploy), or deploy-train"},
        {"order", Input::kNumber, "1 for KL; above 1 for a Renyi divergence", "1"}},
       WorstRisk},
  };
}

}  // namespace shiftcert::cli::bound
