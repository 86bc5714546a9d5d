#include "shiftcert/bounds/holdout.h"

#include <gtest/gtest.h>

#include <cmath>

#include "oracles.h"
#include "shiftcert/bounds/kl.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::BinomialRange;
using test::ErrorOf;
using test::Mentions;
using test::Must;

TEST(KlInverse, LiesJustOutsideTheBall) {
  for (const double p : {0.0, 1e-300, 1e-12, 1e-3, 0.3, 0.5, 0.9, 1 - 1e-9, 1.0}) {
    for (const double budget : {1e-9, 1e-5, 0.01, 0.7, 5.0, 40.0, 900.0}) {
      SCOPED_TRACE(testing::Message() << p << " " << budget);
      const double upper = Must(KlInverseUpper(p, budget));
      const double lower = Must(KlInverseLower(p, budget));
      EXPECT_TRUE(upper == 1 || test::PlainKl(p, upper) >= budget - 1e-19L);
      EXPECT_TRUE(lower == 0 || test::PlainKl(p, lower) >= budget - 1e-19L);
      EXPECT_LT(test::PlainKl(p, std::max(p, upper * (1 - 1e-11))), budget);
      EXPECT_LT(test::PlainKl(p, std::min(p, lower * (1 + 1e-9) + 1e-320)), budget);
    }
  }
}

TEST(KlInverse, ReachesItsLimits) {
  EXPECT_EQ(Must(KlInverseUpper(0.3, 0)), 0.3);
  EXPECT_EQ(Must(KlInverseUpper(0, test::kInf)), 1);
  EXPECT_EQ(Must(KlInverseLower(1, test::kInf)), 0);
  EXPECT_NEAR(Must(KlInverseUpper(0.5, 2e-24)) - 0.5, 1e-12, 1e-15);
  EXPECT_NEAR(Must(KlInverseUpper(0.5, 1e-320)), 0.5, 1e-15);
  EXPECT_EQ(Must(BinaryKl(0.5, 0)), test::kInf);
  EXPECT_EQ(Must(BinaryKl(1, 1)), 0);
  EXPECT_THAT(ErrorOf(KlInverseUpper(test::kNan, -1)), Mentions("KlInverseUpper", "nan", "budget"));
}

TEST(ClopperPearson, LeavesExactlyDeltaInEachTail) {
  for (const int rows : {1, 7, 40, 2000}) {
    for (const int errors : {0, 1, rows / 3, rows - 1, rows}) {
      for (const double delta : {0.05, 1e-6}) {
        SCOPED_TRACE(testing::Message() << errors << "/" << rows << " " << delta);
        const double upper = Must(ClopperPearsonUpper(errors, rows, delta));
        const double lower = Must(ClopperPearsonLower(errors, rows, delta));
        const double below = errors < rows ? BinomialRange(0, errors, rows, upper) : delta;
        const double above = errors > 0 ? BinomialRange(errors, rows, rows, lower) : delta;
        EXPECT_LE(std::max(below, above), delta);
        EXPECT_GE(std::min(below, above), delta * (1 - 1e-4));
      }
    }
  }
}

TEST(ClopperPearson, HandlesExtremes) {
  constexpr int64_t kRows = 1'000'000'000'000;
  // 1.644854 standard errors, by the central limit theorem.
  EXPECT_NEAR(Must(ClopperPearsonUpper(kRows / 10, kRows, 0.05)), 0.1 + 1.644854 * 3e-7, 1e-11);
  EXPECT_NEAR(Must(ClopperPearsonUpper(0, kRows, 1e-300)), 690.7755279e-12, 1e-18);
  EXPECT_NEAR(Must(ClopperPearsonLower(1, 10, 1e-300)) * 1e301, 1, 1e-6);
  EXPECT_EQ(Must(ClopperPearsonUpper(0, 0, 0.05)), 1);
  EXPECT_THAT(ErrorOf(ClopperPearsonUpper(5, 4, 1)), Mentions("errors", "delta"));
}

double HypergeometricRange(int first, int last, int sampled, int marked, int population) {
  long double sum = 0;
  for (int k = first; k <= std::min(last, marked); ++k) {
    if (sampled - k > population - marked) continue;
    sum += std::exp(test::LogChoose(marked, k) + test::LogChoose(population - marked, sampled - k) -
                    test::LogChoose(population, sampled));
  }
  return static_cast<double>(sum);
}

TEST(Hypergeometric, KeepsExactlyTheCountsThatTheSampleDoesNotRefute) {
  constexpr double kDelta = 0.047;
  for (const int population : {30, 1000}) {
    for (const int sampled : {0, 1, 12, population - 1, population}) {
      for (const int errors : {0, sampled / 4, sampled}) {
        const int most = Must(HypergeometricUpper(errors, sampled, population, kDelta));
        const int least = Must(HypergeometricLower(errors, sampled, population, kDelta));
        EXPECT_GT(HypergeometricRange(0, errors, sampled, most, population), kDelta);
        EXPECT_LE(HypergeometricRange(0, errors, sampled, most + 1, population), kDelta);
        EXPECT_GT(HypergeometricRange(errors, sampled, sampled, least, population), kDelta);
        EXPECT_LE(HypergeometricRange(errors, sampled, sampled, least - 1, population), kDelta);
      }
    }
  }
  EXPECT_THAT(ErrorOf(HypergeometricUpper(1, 5, 4, 0.05)), Mentions("population", "4"));
}

TEST(Hypergeometric, BecomesBinomialInAHugePopulation) {
  EXPECT_NEAR(Must(HypergeometricUpper(30, 200, 1'000'000'000'000, 0.05)) / 1e12,
              Must(ClopperPearsonUpper(30, 200, 0.05)), 1e-9);
}

TEST(ChernoffKl, MatchesTheClosedFormAtTheEnds) {
  EXPECT_NEAR(Must(ChernoffKlUpper(0, 100, 0.05)), 1 - std::pow(0.05, 0.01), 1e-13);
  EXPECT_NEAR(Must(ChernoffKlLower(1, 100, 0.05)), std::pow(0.05, 0.01), 1e-13);
  EXPECT_EQ(Must(ChernoffKlUpper(0, 0, 0.05)), 1);
}

}  // namespace
}  // namespace shiftcert::bounds
