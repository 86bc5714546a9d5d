#include "shiftcert/bounds/worst_risk.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "oracles.h"
#include "shiftcert/bounds/kl.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::kInf;
using test::Must;
using Vector = std::vector<double>;

double Divergence(const Vector& p, const Vector& q, double order) {
  double sum = 0;
  for (size_t i = 0; i < p.size(); ++i) {
    if (p[i] > 0)
      sum += p[i] * (order == 1 ? std::log(p[i] / q[i]) : std::pow(p[i] / q[i], order - 1));
  }
  return order == 1 ? sum : std::log(sum) / (order - 1);
}

TEST(WorstRisk, MatchesASearchOverTheSimplex) {
  constexpr int kSteps = 300;
  const Vector losses = {-1, 0.5, 2};
  for (const Vector& train : {Vector{0.5, 0.4, 0.1}, Vector{0.7, 0.3, 0}}) {
    for (const Direction direction : {Direction::kTrainDeploy, Direction::kDeployTrain}) {
      for (const double order : {1.0, 2.0, 5.0}) {
        double worst = -1;
        for (int i = 0; i <= kSteps; ++i) {
          for (int j = 0; i + j <= kSteps; ++j) {
            const Vector q = {1.0 * i / kSteps, 1.0 * j / kSteps, 1.0 * (kSteps - i - j) / kSteps};
            const double nats = direction == Direction::kTrainDeploy ? Divergence(train, q, order)
                                                                     : Divergence(q, train, order);
            if (nats <= 0.2) worst = std::max(worst, -q[0] + 0.5 * q[1] + 2 * q[2]);
          }
        }
        const double bound = Must(WorstRisk(losses, train, 2, {direction, 0.2, order}));
        EXPECT_GE(bound, worst);
        EXPECT_LE(bound, worst + 3.0 / kSteps);
      }
    }
  }
}

TEST(WorstRisk, MatchesClosedFormsAndLimits) {
  const Vector losses = {0, 1};
  const Vector train = {0.9, 0.1};
  for (const double radius : {0.0, 1e-20, 1e-6, 0.3, 50.0, kInf}) {
    EXPECT_NEAR(Must(WorstRisk(losses, train, 1, {.radius = radius})),
                Must(KlInverseUpper(0.1, radius)), 1e-12);
  }
  EXPECT_NEAR(Must(WorstRisk(losses, train, kInf, {Direction::kDeployTrain, 0.1, 2})),
              0.1 + 0.3 * std::sqrt(std::expm1(0.1)), 1e-12);
  EXPECT_NEAR(Must(WorstRisk(losses, train, 1, {Direction::kDeployTrain, 1, kInf})),
              0.1 * std::exp(1), 1e-9);
  EXPECT_EQ(Must(WorstRisk(losses, train, 5, {Direction::kDeployTrain, 3})), 1);
  EXPECT_EQ(Must(WorstRisk(losses, train, kInf, {.radius = 0.1})), kInf);
  EXPECT_THAT(test::ErrorOf(WorstRisk(losses, train, 0.5, {.radius = 0.1})),
              test::Mentions("WorstRisk", "losses", "row 1"));
}

}  // namespace
}  // namespace shiftcert::bounds
