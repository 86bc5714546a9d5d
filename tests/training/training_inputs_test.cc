#include "shiftcert/monitor/training_inputs.h"

#include <cmath>
#include <numbers>
#include <random>

#include "shiftcert/monitor/internal/stability_accountant.h"
#include "shiftcert/monitor/supersample.h"
#include "support/status.h"

namespace shiftcert::test {
namespace {

TEST(EstimateSubGaussian, MatchesKearnsAndSaulsConstantForACoin) {
  std::vector<double> losses(1000);
  std::fill_n(losses.begin(), 100, 1);
  const SubGaussianConstant sigma2 = Must(EstimateSubGaussian(losses));
  EXPECT_NEAR(sigma2.value(), 0.8 / (2 * std::log(9)), 1e-3);
  EXPECT_EQ(sigma2.evidence(), Evidence::kEstimated);
}

TEST(ExactMinimiserStability, IsNeverStrongerThanDeclaredOrThanItsConstant) {
  const RowStability declared =
      Must(ExactMinimiserStability(LipschitzConstant::Declared(3, "known"), 0.5, 100));
  EXPECT_EQ(declared.value(), (RowProfile{{100, 0.36}}));
  EXPECT_EQ(declared.evidence(), Evidence::kDeclared);
  const LipschitzConstant seen = Must(EstimateLipschitz(std::vector{1.0, 3.0}));
  EXPECT_EQ(Must(ExactMinimiserStability(seen, 0.5, 100)).evidence(), Evidence::kEstimated);
}

TEST(EstimateStabilityByTwins, FindsTheLargestChange) {
  const TwinRun train = [](std::optional<int64_t> replaced) {
    return std::vector{1.0, 1 + 0.25 * replaced.value_or(0)};
  };
  const RowStability beta =
      Must(EstimateStabilityByTwins(train, 10, std::vector<int64_t>{1, 3, 2}));
  EXPECT_EQ(beta.value(), (RowProfile{{10, 0.75}}));
  EXPECT_EQ(beta.evidence(), Evidence::kEstimated);
}

TEST(StabilityAccountant, TheExcessRiskMatchesItsFormulaWorkedByHand) {
  // One step at rate 1 with decay 0.5 on 100 rows, for L = 1, smoothness 0.5 and radius 1:
  // distance = 2 (0.5) + 1/10 + sqrt(100 (0.02)^2 (2) / 2) = 1.3, slope = 0.75 - 0.5.
  internal::StabilityAccountant accountant(100, {1, 0.5, 1, 0.75}, 0.5);
  std::vector<int64_t> batch(100);
  std::iota(batch.begin(), batch.end(), 0);
  Must(accountant.AddStep(batch, 1));
  EXPECT_NEAR(accountant.ExcessRisk(std::exp(-2)), 0.25 * 1.3 + 1.3 * 1.3 / 2 + 0.25, 1e-5);
}

TEST(Supersample, AMemoriserGivesItsClosedForm) {
  // No loss on training rows, and a loss of 1 on 30% of the others: the gap is 0.3.
  Supersample supersample = Must(Supersample::Create(20000, kZeroOneLoss, 1));
  EXPECT_THAT(ErrorOf(supersample.EstimateGap()), Mentions("no run"));
  std::mt19937 random(2);
  std::vector<double> losses(40000);
  for (double& loss : losses) loss = random() % 10 < 3;
  for (const int64_t row : supersample.TrainingRows(0)) losses[row] = 0;
  Must(supersample.Record(0, losses));
  EXPECT_THAT(ErrorOf(supersample.Record(0, losses)), Mentions("only once"));
  const Certificate gap = Must(supersample.EstimateGap());
  EXPECT_NEAR(gap.bound(), std::sqrt(2 * 0.3 * std::numbers::ln2), 0.01);
  EXPECT_EQ(gap.grade(), Grade::kEstimate);
}

}  // namespace
}  // namespace shiftcert::test
