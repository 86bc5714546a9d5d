#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "shiftcert/monitor/certify.h"
#include "validity/frame/scenario.h"
#include "validity/frame/truths.h"

// The harness, on made-up routes whose faults are known.
namespace shiftcert::validity {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const Aim kAim{"made_up"};

Verdict VerdictOf(const std::function<void(Tally&, Random&)>& run, int64_t trials = 10'000) {
  const auto trial = [&](Trial& made) { run(made["made_up"], made.random); };
  return Run({"made up", {kAim}, trial}, trials).at("made_up");
}

Verdict FailingWith(double chance) {
  return VerdictOf([&](Tally& tally, Random& random) { tally.Alarm(random.Coin(chance)); });
}

TEST(Frame, PassesARouteAtItsDeltaAndRejectsOneAboveIt) {
  EXPECT_THAT(Complaints(kAim, FailingWith(0.05)), IsEmpty());
  EXPECT_THAT(Complaints(kAim, FailingWith(0.07)), ElementsAre(HasSubstr("violations")));
}

TEST(Frame, HasExactPValues) {
  EXPECT_NEAR(BinomialPValue(9, 10, 0.5), 11.0 / 1024, 1e-15);
  EXPECT_EQ(BinomialPValue(0, 10, 0), 1);
  EXPECT_EQ(BinomialPValue(1, 10, 0), 0);
}

TEST(Frame, TakesNoRefusalOrTrivialBoundForCoverage) {
  const Verdict verdict = VerdictOf([](Tally& tally, Random& random) {
    if (random.Coin(0.5)) tally.Upper({.bound = 1, .truth = 0.5, .trivial = 1});
  });
  EXPECT_EQ(verdict.refused + verdict.vacuous, verdict.trials);
  EXPECT_GT(std::min(verdict.refused, verdict.vacuous), 4000);
  EXPECT_THAT(Complaints(kAim, verdict), ElementsAre(HasSubstr("refused or vacuous")));
}

TEST(Frame, TakesAnInfiniteBoundForVacuous) {
  const auto infinite = [](Tally& tally, Random&) { tally.Upper({HUGE_VAL, 1, 1, HUGE_VAL}); };
  EXPECT_EQ(VerdictOf(infinite, 10).vacuous, 10);
}

TEST(Frame, HoldsACertificateToTheDeltaThatItStates) {
  DeltaLedger ledger = Ledger();
  const Certificate strict = Must(CertifyHoldout(Must(LossSummary::OfErrors(0, 99)), ledger, 0.01));
  const Verdict verdict =
      VerdictOf([&](Tally& tally, Random& random) { tally.Upper(strict, random.Coin(0.03)); });
  EXPECT_EQ(verdict.delta, 0.01);
  EXPECT_TRUE(verdict.found.rejects());
}

TEST(Frame, CountsANanAndMissesNoFaultInSilence) {
  const Verdict verdict =
      VerdictOf([](Tally& tally, Random&) { tally.Upper({std::nan(""), 0, 0, 1}); }, 10);
  EXPECT_EQ(verdict.found.violations, 10);
  EXPECT_THAT(Complaints({"made_up", {Fault::kSwappedKl}}, FailingWith(0)),
              ElementsAre(HasSubstr("swapped_kl")));
}

TEST(Frame, TestsTheMeanOfABoundInExpectation) {
  const Certificate certificate =
      Must(CertifyExpectedGap(RowInformation::Declared({{1, 0.02}}, "made up"), kZeroOneLoss));
  const auto with_mean = [&](double mean) {
    return VerdictOf([&](Tally& tally, Random& random) {
      tally.Expected(certificate, mean + (random.Coin(0.5) ? 0.3 : -0.3));
    });
  };
  EXPECT_FALSE(with_mean(certificate.bound()).found.rejects());
  EXPECT_TRUE(with_mean(certificate.bound() + 0.03).found.rejects());
}

TEST(Frame, DrawsFromTheLawsThatItNames) {
  constexpr int kDraws = 100'000;
  Random random("laws");
  const Law law = Law::Binomial(4, 0.25);
  std::vector<double> walked(5);
  std::vector<double> looked_up(5);
  double least_is_zero = 0;
  for (int i = 0; i < kDraws; ++i) {
    walked[random.Multinomial(4, std::vector{0.25, 0.5, 0.25})[0]] += 1.0 / kDraws;
    looked_up[law.Draw(random)] += 1.0 / kDraws;
    least_is_zero += law.DrawLeast(random, 2) == 0 ? 1.0 / kDraws : 0;
  }
  constexpr double kFourDeviations = 0.0064;
  const std::vector masses{81 / 256.0, 108 / 256.0, 54 / 256.0, 12 / 256.0, 1 / 256.0};
  EXPECT_THAT(walked, ::testing::Pointwise(::testing::DoubleNear(kFourDeviations), masses));
  EXPECT_THAT(looked_up, ::testing::Pointwise(::testing::DoubleNear(kFourDeviations), masses));
  EXPECT_NEAR(least_is_zero, 1 - std::pow(175 / 256.0, 2), kFourDeviations);
}

TEST(Frame, FindsTheEdges) {
  EXPECT_NEAR(EdgeRisk(0, 3, 0.05), 1 - std::cbrt(0.05), 1e-4);
  // Two of ten rows miss seven errors with probability 3/45, and eight with 1/45.
  EXPECT_EQ(EdgeErrors(0, 2, 10, 0.05), 8);
}

}  // namespace
}  // namespace shiftcert::validity
