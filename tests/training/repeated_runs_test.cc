#include "shiftcert/monitor/repeated_runs.h"

#include <cmath>
#include <random>

#include "support/status.h"

namespace shiftcert::test {
namespace {

TEST(EstimateRowInformation, MatchesTheClosedFormForGaussianMeanEstimation) {
  constexpr int kRows = 4;
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  Eigen::MatrixXd samples(10000, kRows);
  for (double& value : samples.reshaped()) value = normal(random);
  const Eigen::VectorXd means = samples.rowwise().mean();
  const RowInformation information = Must(EstimateRowInformation(means, samples.col(0), kRows));
  // The standard error is the correlation over the root of the runs: 0.005.
  EXPECT_NEAR(information.value().at(0).value, std::log(kRows / (kRows - 1.0)) / 2, 0.02);
  EXPECT_EQ(information.evidence(), Evidence::kEstimated);
}

}  // namespace
}  // namespace shiftcert::test
