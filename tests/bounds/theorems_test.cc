#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "oracles.h"
#include "reference.h"
#include "shiftcert/bounds/erm_excess.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/gaussian_noise.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/misspecification.h"
#include "shiftcert/bounds/pac_bayes.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::ErrorOf;
using test::ExpectReference;
using test::Json;
using test::kInf;
using test::Mentions;
using test::Must;

TEST(Reference, ExpectedGaps) {
  const auto corollary1 = [](const Json& in) {
    return Must(Corollary1Gap(in["sigma2"], in.value("gamma", 0.0), in["I"], in["n"]));
  };
  ExpectReference("thm1", 4, corollary1);
  ExpectReference("cor1", 4, corollary1);
  ExpectReference("thm5_subgaussian", 3, [](const Json& in) {
    return Must(Theorem5Gap(in["sigma2"], in["gamma"], test::ProfileOf(in["I_i"])));
  });
  ExpectReference("kl_inverse_risk", 7, [](const Json& in) {
    const double each = in["I"].get<double>() / in["n"].get<double>();
    return Must(Theorem5KlRisk(in["train_risk"], in["gamma"], {{in["n"], each}}));
  });
}

TEST(Reference, PacBayesAndNoise) {
  ExpectReference("pac_bayes_two_step", 3, [](const Json& in) {
    return Must(KlInverseUpper(
        Must(PacBayesKl(in["train_risk"], in["KL_posterior_prior"], in["n"], in["delta"])),
        in["gamma"]));
  });
  ExpectReference("subsampled_gaussian_info", 4, [](const Json& in) {
    return in["steps"].get<double>() *
           Must(SubsampledGaussianInformation(in["q"], in["noise_multiplier"]));
  });
}

TEST(Theorem5UnitGap, IsTheLargestGapInTheKlBall) {
  for (const double nats : {1e-7, 1e-3, 0.1, 1.0, 4.0}) {
    double largest = 0;
    for (int i = 0; i <= 4000; ++i) {
      const double p = 0.5 * i * i / 16e6;
      largest = std::max(largest, Must(KlInverseUpper(p, nats)) - p);
    }
    const double bound = Must(Theorem5UnitGap(nats / 2, {{10, nats / 2}}));
    EXPECT_GE(bound, largest);
    EXPECT_LE(bound, largest * (1 + 1e-6));
  }
  EXPECT_EQ(Must(Theorem5UnitGap(kInf, {{3, 0}})), 1);
}

TEST(Theorem9, HasTwoRadii) {
  const Theorem9Bound bound = Must(Theorem9Excess({0.25, 1000, 0.01, 3}, 0.05));
  EXPECT_NEAR(bound.best_radius, std::sqrt(0.5 * (0.01 + 2 * std::log(40) / 1000)), 1e-14);
  EXPECT_NEAR(bound.value, 0.202910645726072, 1e-14);
}

// The exact quantile for weights that are whole numbers.
int WholeQuantile(const RowProfile& weights, double rate, double delta) {
  std::vector<double> law = {1};
  for (const RowGroup& group : weights) {
    const auto weight = static_cast<size_t>(group.value);
    for (int row = 0; row < group.rows; ++row) {
      law.resize(law.size() + weight);
      for (size_t x = law.size(); x-- > 0;) {
        law[x] = (1 - rate) * law[x] + (x >= weight ? rate * law[x - weight] : 0);
      }
    }
  }
  size_t x = law.size();
  for (double tail = 0; tail <= delta;) tail += law[--x];
  return static_cast<int>(x);
}

TEST(Theorem10, QuantileIsNeverBelowTheExactOneAndCloseToIt) {
  struct Case {
    int groups;
    int rows;
    double slack;
  };
  for (const Case& c : {Case{1, 500, 1e-12}, {3, 20, 1e-12}, {12, 30, 1e-3}, {200, 1, 1e-2}}) {
    RowProfile weights;
    for (int i = 1; i <= c.groups; ++i) weights.push_back({c.rows, static_cast<double>(i)});
    for (const double delta : {0.025, 1e-9}) {
      const double exact = WholeQuantile(weights, 0.1, delta);
      const double bound = Must(Theorem10Increment(1, 0.02, weights, delta)).stability;
      EXPECT_GE(bound, exact) << c.groups;
      EXPECT_LE(bound, exact * (1 + c.slack)) << c.groups;
    }
  }
}

TEST(Theorem10, ServesAMillionRowsInThousandsOfGroups) {
  RowProfile weights;
  double variance = 0;
  for (int i = 1; i <= 5000; ++i) {
    weights.push_back({200, 1e-9 * i});
    variance += 200 * 0.09 * 1e-18 * i * i;
  }
  const double deviations =
      (Must(Theorem10Increment(1, 0.02, weights, 0.025)).stability - 0.1 * SumOverRows(weights)) /
      std::sqrt(variance);
  EXPECT_GT(deviations, 1.96);  // The normal quantile.
  EXPECT_LT(deviations, 2.73);  // sqrt(2 ln 40), Chernoff's.
}

TEST(Theorems, ReachTheirLimits) {
  constexpr int64_t kRows = 1'000'000'000'000;
  EXPECT_EQ(Must(Theorem5Gap(0.25, kInf, {{0, 1}, {2, 0}})), kInf);
  EXPECT_EQ(Must(Theorem5KlRisk(0.1, 0, {{2, kInf}})), 1);
  EXPECT_EQ(Must(Theorem9ExcessBestSplit({0.25, kRows, kInf, 0}, 1e-300)).value, kInf);
  EXPECT_EQ(Must(Theorem10Increment(0.25, kInf, {{5, 0.1}}, 0.05)).value, kInf);
  EXPECT_EQ(Must(Theorem10Increment(0.25, 0, {{5, kInf}}, 0.05)).value, 0);
  // 37.047 deviations is the normal quantile at 1e-300.
  EXPECT_NEAR(Must(Theorem10Increment(1, 0.02, {{kRows, 1e-12}}, 1e-300)).stability,
              0.1 + 37.047 * 3e-7, 1e-9);
  EXPECT_NEAR(Must(Theorem10Increment(1, 0.02, {{kRows, 1e-12}, {kRows, 2e-12}}, 1e-9)).stability,
              0.3, 1e-5);
  EXPECT_NEAR(Must(Occam(0, 3, 10, 0.05)), 1 - std::pow(0.05 * std::exp(-3), 0.1), 1e-13);
  EXPECT_EQ(Must(PacBayesKl(0, kInf, kRows, 1e-300)), 1);
  EXPECT_EQ(Must(SubsampledGaussianInformation(0.1, 0)), kInf);
  // Half the chi-squared divergence, for a rare row; for little noise, the mixture separates.
  EXPECT_NEAR(Must(SubsampledGaussianInformation(1e-10, 1)) * 1e20, std::expm1(1) / 2, 1e-8);
  EXPECT_NEAR(Must(SubsampledGaussianInformation(0.5, 1.0 / 16)), 64 - std::log(2), 1e-8);
  EXPECT_THAT(ErrorOf(Theorem9Excess({}, 0)), Mentions("sigma2", "rows", "renyi2_shift", "delta"));
  EXPECT_THAT(ErrorOf(Theorem5Gap(0.25, 0, {{1, -0.5}})), Mentions("information", "-0.5"));
}

}  // namespace
}  // namespace shiftcert::bounds
