#include "shiftcert/bounds/planning.h"

#include <gtest/gtest.h>

#include <cmath>

#include "oracles.h"
#include "shiftcert/bounds/cumulant.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/misspecification.h"
#include "shiftcert/bounds/tail_gap.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::ErrorOf;
using test::kInf;
using test::Mentions;
using test::Must;

TEST(Planning, InvertsCorollary1) {
  // 50 / (0.1^2 / 0.5 - 0.005) = 3333.3.
  EXPECT_EQ(Must(RowsForGap(0.25, 0.005, 50, 0.1)), 3334);
  EXPECT_EQ(Must(RowsForGap(0.25, 0.03, 50, 0.1)), std::nullopt);
  EXPECT_EQ(Must(RowsForGap(0.25, kInf, 0, 0.1)), std::nullopt);
  EXPECT_EQ(Must(RowsWhereShiftDominates(0.005, 50)), 10000);
  EXPECT_EQ(Must(RowsWhereShiftDominates(0, 50)), std::nullopt);
  const double gamma = Must(LargestShiftForGap(0.25, 50, 10000, 0.1)).value();
  EXPECT_NEAR(gamma, 0.015, 1e-14);
  EXPECT_LE(Must(Corollary1Gap(0.25, gamma, 50, 10000)), 0.1);
  EXPECT_EQ(Must(LargestShiftForGap(0.25, 50, 100, 0.1)), std::nullopt);
}

TEST(Planning, InvertsRiskBounds) {
  EXPECT_NEAR(Must(LargestShiftForRisk(0.1, 0.3)).value(), test::PlainKl(0.1, 0.3), 1e-12);
  EXPECT_EQ(Must(LargestShiftForRisk(0.4, 0.3)), std::nullopt);
  // This shift carries 0.02 to 0.05. With no errors, 0.02 takes ln 0.05 / ln 0.98 = 148.3 rows.
  EXPECT_EQ(Must(HoldoutRowsForRisk(0, test::PlainKl(0.02, 0.05), 0.05, 0.05)), 149);
  EXPECT_EQ(Must(HoldoutRowsForRisk(0, 0.06, 0.05, 0.05)), std::nullopt);
}

TEST(Planning, MisspecifiedRowsSatisfyTheorem10FromThereOn) {
  const auto base = [](int64_t n) { return 2 / std::sqrt(n); };
  const auto stability = [](int64_t) { return 1.0; };
  const auto excess = [&](int64_t n) {
    return base(n) + Must(Theorem10Increment(0.25, 0.001, {{n, 1.0 / n}}, 0.025)).value;
  };
  const int64_t rows =
      Must(RowsUnderMisspecification(0.25, 0.001, base, stability, 0.1, 0.05)).value();
  for (int64_t n = rows; n < rows + 300; ++n) EXPECT_LE(excess(n), 0.1);
  EXPECT_GT(excess(rows * 8 / 10), 0.1);
  EXPECT_EQ(Must(RowsUnderMisspecification(0.25, 0.01, base, stability, 0.1, 1e-300)),
            std::nullopt);
}

TEST(Theorem3, MatchesTheClosedFormOfEachTail) {
  const auto gap = [](const absl::StatusOr<CumulantBound>& cumulant, double gamma) {
    return Must(Theorem3Gap(Must(cumulant), gamma, 0, 1'000'000'000'000));
  };
  for (const double gamma : {0.0, 1e-12, 0.02, 30.0}) {
    EXPECT_NEAR(gap(SubGaussianCumulant(3), gamma), std::sqrt(6 * gamma), 1e-12);
    EXPECT_NEAR(gap(SubGammaCumulant(3, 2), gamma), std::sqrt(6 * gamma) + 2 * gamma, 1e-11);
    EXPECT_NEAR(gap(BoundedCumulant(5), gamma), 5 * Must(Theorem5UnitGap(gamma, {{1, 0}})), 1e-10);
  }
  EXPECT_EQ(gap(SubGammaCumulant(3, 2), kInf), kInf);
  EXPECT_EQ(Must(Corollary2Lower(1, 0.1, 0, 5)), 0.1);
  EXPECT_EQ(Must(Corollary2Lower(1, 0.1, 1e4, 5)), -kInf);
  EXPECT_THAT(ErrorOf(Theorem3Gap([](double) { return test::kNan; }, 0, 1, 1)),
              Mentions("cumulant(t)", "nan"));
}

TEST(Theorem8, ReachesItsLimits) {
  const std::vector<double> train = {0.5, 0.5, 0};
  const std::vector<double> deploy = {0.5, 0, 0.5};
  const RenyiCurve none = [](double) { return 0.0; };
  EXPECT_EQ(Must(Theorem8BestOrders(1, 9, Must(RenyiCurveOf(train, deploy)), none, 0.1)).value,
            kInf);
  // With no shift and no information, Hoeffding's radius.
  EXPECT_NEAR(Must(Theorem8BestOrders(1, 9, Must(RenyiCurveOf(train, train)), none, 1e-300)).value,
              std::sqrt(600 * std::log(10) / 9), 1e-10);
  EXPECT_EQ(Must(Theorem8Tail({1, 9, kInf, 0}, 1, Sides::kOne)), 1);
  EXPECT_GT(Must(Theorem8Tail({1, 1'000'000'000'000, 0, 0}, 1, Sides::kOne)), 0);
}

// The constant of PacBayesKl: E exp(n kl(mean || p)) does not depend on p.
TEST(PacBayesKl, MomentIsAtMostTwiceTheRootOfTheRows) {
  for (int n = 1; n <= 200; ++n) {
    long double moment = 0;
    for (int k = 0; k <= n; ++k) moment += test::BinomialMass(k, n, 1.0L * k / n);
    EXPECT_LE(moment, 2 * std::sqrt(n));
  }
}

}  // namespace
}  // namespace shiftcert::bounds
