#include "shiftcert/bounds/betting.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "oracles.h"
#include "shiftcert/bounds/holdout.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::ErrorOf;
using test::Mentions;
using test::Must;

TEST(ConfidenceSequence, CoversAtEveryLookButNotWithHalfTheSlack) {
  std::mt19937_64 random(1);
  int misses = 0;
  int halved_misses = 0;
  for (int run = 0; run < 200; ++run) {
    ConfidenceSequence sequence;
    double errors = 0;
    bool missed = false;
    bool halved_missed = false;
    for (int row = 1; row <= 400; ++row) {
      const bool error = random() % 5 == 0;
      errors += error;
      Must(sequence.Add(error));
      if (row % 10 != 0) continue;
      const double upper = Must(sequence.Upper(0.1));
      missed |= upper < 0.2;
      halved_missed |= (upper + errors / row) / 2 < 0.2;
    }
    misses += missed;
    halved_misses += halved_missed;
  }
  EXPECT_LE(misses, 20);
  EXPECT_GT(halved_misses, 34);  // Three deviations above 10% of 200.
}

TEST(ConfidenceSequence, UsesLowVarianceAndSurvivesRestartsAndMerges) {
  ConfidenceSequence first;
  EXPECT_EQ(Must(first.Upper(0.05)), 1);
  EXPECT_EQ(Must(first.Lower(0.05)), 0);
  for (int row = 0; row < 500; ++row) Must(first.Add(row % 2 == 0 ? 0.29 : 0.31));
  ConfidenceSequence both = Must(ConfidenceSequence::FromState(first.State()));
  both.Merge(first);
  EXPECT_EQ(both.rows(), 1000);
  EXPECT_THAT(Must(both.Upper(0.05)), testing::AllOf(testing::Gt(0.3), testing::Lt(0.305)));
  EXPECT_THAT(Must(both.Lower(0.05)), testing::AllOf(testing::Lt(0.3), testing::Gt(0.295)));
  EXPECT_THAT(ErrorOf(both.Add(1.5)), Mentions("loss", "1.5"));
  EXPECT_THAT(ErrorOf(ConfidenceSequence::FromState({})), Mentions("65"));
}

TEST(BettingTest, HasMeanWealthOneUnderAChangingNull) {
  double mean_wealth = 0;
  for (unsigned path = 0; path < 256; ++path) {
    BettingTest test;
    double chance = 1;
    double null_mean = 0.3;
    for (unsigned step = 0; step < 8; ++step) {
      const bool error = ((path >> step) & 1U) != 0;
      chance *= error ? null_mean : 1 - null_mean;
      Must(test.Add(error, null_mean));
      null_mean = error ? 0.05 : 0.6;
    }
    mean_wealth += chance * std::exp(test.log_wealth());
  }
  EXPECT_LE(mean_wealth, 1);
  EXPECT_GT(mean_wealth, 1 - 1e-10);
}

TEST(BettingTest, GrowsNearlyAsFastAsTheBestBet) {
  BettingTest test;
  for (int row = 0; row < 1000; ++row) Must(test.Add(row % 10 < 3, 0.2));
  const double best = 1000 * test::PlainKl(0.3, 0.2);
  EXPECT_LT(test.log_wealth(), best);
  EXPECT_GT(test.log_wealth(), best - 5);
  Must(test.Add(1, 0));
  EXPECT_EQ(Must(BettingTest::FromState(test.State())).log_wealth(), test.log_wealth());
  EXPECT_THAT(ErrorOf(test.Add(-1, test::kNan)), Mentions("value", "null_mean"));
}

TEST(EmpiricalBernstein, MatchesItsFormula) {
  // sqrt(2 * 0.01 * ln 40 / 1000) + 7 ln 40 / 2997.
  EXPECT_NEAR(Must(EmpiricalBernsteinUpper(0.3, 0.01, 1000, 0.05)), 0.3172054, 1e-7);
  EXPECT_NEAR(Must(EmpiricalBernsteinLower(0.3, 0.01, 1000, 0.05)), 0.2827946, 1e-7);
  EXPECT_EQ(Must(EmpiricalBernsteinUpper(0, 0, 1, 0.05)), 1);
}

}  // namespace
}  // namespace shiftcert::bounds
