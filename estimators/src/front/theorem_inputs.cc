#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "front/task.h"
#include "linear_algebra.h"
#include "models/gaussian.h"

namespace shiftcert::estimators {
namespace {

template <class Input>
absl::StatusOr<Input> As(Divergence divergence, const Rows& p, const Rows& q,
                         const EstimateOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(const Estimate estimate,
                             EstimateDivergence(divergence, p, q, options));
  std::string method = absl::StrCat(Name(estimate.method), " estimate of ", divergence.name());
  for (const std::string& warning : estimate.warnings) absl::StrAppend(&method, " [", warning, "]");
  return Input::Estimated(std::max(estimate.value, 0.0), std::move(method));
}

}  // namespace

absl::StatusOr<KlTrainDeploy> EstimateKlTrainDeploy(const Rows& train, const Rows& deploy,
                                                    const EstimateOptions& options) {
  return As<KlTrainDeploy>(Divergence::Kl(), train, deploy, options);
}

absl::StatusOr<Renyi2TrainDeploy> EstimateRenyi2TrainDeploy(const Rows& train, const Rows& deploy,
                                                            const EstimateOptions& options) {
  return As<Renyi2TrainDeploy>(Divergence::Renyi(2), train, deploy, options);
}

absl::StatusOr<Misspecification> EstimateMisspecification(const Rows& rows, const Rows& model_draws,
                                                          const EstimateOptions& options) {
  return As<Misspecification>(Divergence::Kl(), rows, model_draws, options);
}

absl::StatusOr<Misspecification> EstimateGaussianMisspecification(const Rows& rows,
                                                                  const EstimateOptions& options) {
  constexpr std::string_view kName = "EstimateGaussianMisspecification";
  Check check = CheckOptions(kName, options);
  CheckRows(check, "rows", rows, options);
  SHIFTCERT_RETURN_IF_ERROR(
      check.That(rows.categorical().empty(), "columns must not be categorical").status());
  return Guarded(kName, [&]() -> absl::StatusOr<Misspecification> {
    const Points points = Points::NullaryExpr(
        rows.columns(), rows.rows(),
        [&](Eigen::Index column, Eigen::Index row) { return rows(row, column); });
    const Moments moments(points);
    const Whitening whitening(moments.covariance);
    SHIFTCERT_RETURN_IF_ERROR(check
                                  .That(std::isfinite(whitening.log_determinant),
                                        "no value may be missing, and no column constant or a "
                                        "linear function of the others")
                                  .status());
    // KL is the same in whitened coordinates, where the fitted law is the standard one.
    const Points white = Product(whitening.matrix, points.colwise() - moments.mean);
    Random random(options.seed, 0xd4a3);
    Eigen::MatrixXd draws(rows.rows(), rows.columns());
    for (double& value : draws.reshaped()) value = NormalQuantile(random.Uniform());
    return EstimateMisspecification(white.transpose(), draws, options);
  });
}

}  // namespace shiftcert::estimators
