#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "oracles.h"
#include "shiftcert/bounds/cumulant.h"
#include "shiftcert/bounds/erm_floor.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/planning.h"
#include "shiftcert/bounds/tail_gap.h"
#include "shiftcert/bounds/worst_risk.h"
#include "support/status.h"

// The closed forms at the ends of the range of doubles, against long doubles, whose range is wider.
namespace shiftcert::bounds {
namespace {

using test::Must;

constexpr double kScales[] = {5e-324, 3e-317, 7e-309, 1e-300, 3e-160, 0.3, 7e155, 1e308};

void ExpectOutward(double sigma2, double nats, int64_t rows) {
  SCOPED_TRACE(testing::Message() << sigma2 << ' ' << nats << ' ' << rows);
  const long double share = static_cast<long double>(nats) / rows;
  const long double radius = std::sqrt(2 * share * sigma2);
  const CumulantBound cumulant = Must(SubGaussianCumulant(sigma2));
  const RowProfile one_row = {{1, nats}, {rows - 1, 0}};
  EXPECT_GE(Must(Corollary1Gap(sigma2, 0, nats, rows)), radius);
  EXPECT_GE(Must(Theorem3Gap(cumulant, 0, nats, rows)), radius);
  EXPECT_LE(Must(Theorem6Lower(cumulant, 0, nats, rows)), -radius);
  EXPECT_LE(Must(Corollary2Lower(sigma2, 0, nats, rows)), -radius);
  EXPECT_GE(Must(Theorem5Gap(sigma2, 0, one_row)), std::sqrt(2.0L * nats * sigma2) / rows);
  EXPECT_GE(Must(Theorem5KlRisk(0, 0, one_row)), -std::expm1(-share));
  EXPECT_LE(Must(ErmFloorFromData(0, nats, rows, 0.5)),
            -nats * std::sqrt(std::log(2.0L) / 2 / rows));
  for (const double target : kScales) {
    const long double room = 0.5L * target * target / sigma2 - share;
    if (const auto shift = Must(LargestShiftForGap(sigma2, nats, rows, target))) {
      EXPECT_LE(*shift, room) << target;
    }
    if (const RowsNeeded needed = Must(RowsForGap(sigma2, 0, nats, target))) {
      EXPECT_LE(std::sqrt(2.0L * sigma2 * nats / *needed), target);
    }
    EXPECT_GE(Must(Theorem8Tail({sigma2, rows, 0, nats}, target, Sides::kOne)),
              std::fmin(1, std::exp(-room * rows / 3)))
        << target;
  }
}

TEST(Extremes, NeitherUnderflowNorOverflowMovesABoundInward) {
  for (const double sigma2 : kScales) {
    for (const double nats : kScales) {
      for (const int64_t rows : {int64_t{1}, int64_t{1'000'000'000'007}}) {
        ExpectOutward(sigma2, nats, rows);
      }
    }
  }
}

TEST(Extremes, TheLowerKlInverseStaysTightForTinyRisks) {
  for (const double risk : {1e-20, 3e-172, 1e-290}) {
    const double lower = Must(KlInverseLower(risk, 5 * risk));
    EXPECT_NEAR(static_cast<double>(test::PlainKl(risk, lower) / risk), 5, 1e-9) << risk;
  }
}

TEST(Extremes, ARenyiBallOfOrderNearOneIsTheKlBall) {
  const std::vector<double> losses = {0, 1};
  const std::vector<double> law = {0.7, 0.3};
  for (const double order : {1 + 1e-15, 1 + 1e-13}) {
    const auto forward = static_cast<double>(test::PlainKl(0.3, 0.301));
    const auto backward = static_cast<double>(test::PlainKl(0.301, 0.3));
    EXPECT_NEAR(Must(WorstRisk(losses, law, 1, {Direction::kTrainDeploy, forward, order})), 0.301,
                1e-11);
    EXPECT_NEAR(Must(WorstRisk(losses, law, 1, {Direction::kDeployTrain, backward, order})), 0.301,
                1e-11);
  }
}

}  // namespace
}  // namespace shiftcert::bounds
