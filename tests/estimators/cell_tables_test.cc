#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "cell_support.h"
#include "shiftcert/estimators/cell_information.h"
#include "shiftcert/estimators/label_shift.h"

namespace shiftcert::estimators {
namespace {

using test::ErrorOf;
using test::Mentions;
using test::Must;

double TrueInformation(const Law& joint, int y_cells) {
  Law x(joint.size() / y_cells);
  Law y(y_cells);
  for (size_t cell = 0; cell < joint.size(); ++cell) {
    x[cell / y_cells] += joint[cell];
    y[cell % y_cells] += joint[cell];
  }
  Law product(joint.size());
  for (size_t cell = 0; cell < joint.size(); ++cell)
    product[cell] = x[cell / y_cells] * y[cell % y_cells];
  return TrueDivergence(Divergence::Kl(), joint, product);
}

TEST(CellInformation, BoundsCoverAndTheEstimateIsCentred) {
  std::mt19937_64 random(1);
  for (const auto& [law, rows] :
       std::vector<std::pair<Law, int>>{{{0.4, 0.1, 0.1, 0.4}, 20000},
                                        {{0.9, 0, 0.002, 0.008, 0, 0.09}, 300},
                                        {Law(12, 1.0 / 12), 100}}) {
    const double truth = TrueInformation(law, 2);
    int above = 0;
    int below = 0;
    double error = 0;
    for (int run = 0; run < 300; ++run) {
      const CellCounts joint = Draw(law, rows, random);
      DeltaLedger ledger = Ledger();
      above += !(truth <= Must(CellInformationUpper(joint, 2, ledger, 0.05)).value);
      below += !(truth + 1e-12 >= Must(CellInformationLower(joint, 2, ledger, 0.05)).value);
      error += (Must(EstimateCellInformation(joint, 2)).value - truth) / 300;
    }
    EXPECT_LE(above, 27);  // Binomial(300, 0.05) exceeds it with probability 0.001.
    EXPECT_LE(below, 27);
    EXPECT_NEAR(error, 0, 0.006);
  }
}

TEST(CellInformation, TheSlackLiesBetweenTheNormalLimitAndTwiceThat) {
  // A channel that flips one bit in five: I = ln 2 - h(0.2), and i has deviation 0.4 ln 4.
  const CellCounts joint = Counts({400000, 100000, 100000, 400000});
  const double normal_slack = 1.645 * 0.4 * std::log(4) / 1000;
  DeltaLedger ledger = Ledger();
  const double upper = Must(CellInformationUpper(joint, 2, ledger, 0.05)).value;
  const double lower = Must(CellInformationLower(joint, 2, ledger, 0.05)).value;
  for (const double slack : {upper - 0.1927448, 0.1927448 - lower}) {
    EXPECT_GT(slack, normal_slack);
    EXPECT_LT(slack, 2 * normal_slack);
  }
  EXPECT_GT(Must(CellInformationUpper(joint, 2, ledger, 0.05, Looks::kRepeated)).value, upper);
  EXPECT_NEAR(Must(CellInformationUpper(Counts({0, 0, 0, 0}), 2, ledger, 0.05)).value, std::log(2),
              1e-9);
  EXPECT_THAT(ErrorOf(EstimateCellInformation(joint, 3)), Mentions("y_cells", "divide"));
}

TEST(ClassMix, CoversTheTrueMixAndShift) {
  const Law train = {0.5, 0.3, 0.2};
  const Law mix = {0.2, 0.3, 0.5};
  const std::vector<Law> rates = {{0.9, 0.1, 0}, {0.1, 0.8, 0.1}, {0.05, 0.15, 0.8}};
  Law confusion;
  Law predicted(3);
  for (int label = 0; label < 3; ++label) {
    for (int cell = 0; cell < 3; ++cell) {
      confusion.push_back(train[label] * rates[label][cell]);
      predicted[cell] += mix[label] * rates[label][cell];
    }
  }
  std::mt19937_64 random(2);
  int missed = 0;
  for (int run = 0; run < 200; ++run) {
    DeltaLedger ledger = Ledger();
    const CellCounts reference = Draw(confusion, 20000, random);
    const ClassMix found =
        Must(InferClassMix(reference, Draw(predicted, 10000, random), ledger, 0.05));
    bool out = found.shift.value() < TrueDivergence(Divergence::Kl(), train, mix);
    for (int label = 0; label < 3; ++label) {
      out |= mix[label] < found.low[label] || mix[label] > found.high[label];
      EXPECT_NEAR(found.estimate[label], mix[label], 0.04);
      EXPECT_LT(found.high[label] - found.low[label], 0.14);
    }
    missed += out;
    EXPECT_EQ(found.shift.evidence(), Evidence::kDeclared);
    EXPECT_EQ(found.shift.basis().delta, 0.05);
  }
  EXPECT_LE(missed, 20);
}

TEST(ClassMix, AUselessModelSaysNothingAndImpossiblePredictionsRefute) {
  DeltaLedger ledger = Ledger();
  const ClassMix useless =
      Must(InferClassMix(Counts({50, 50, 50, 50}), Counts({50, 50}), ledger, 0.05));
  EXPECT_THAT(useless.low, testing::Each(0));
  EXPECT_THAT(useless.high, testing::Each(1));
  EXPECT_FALSE(useless.refuted);
  const ClassMix impossible =
      Must(InferClassMix(Counts({700, 300, 300, 700}), Counts({990, 10}), ledger, 0.05));
  EXPECT_TRUE(impossible.refuted);
  EXPECT_TRUE(std::isinf(impossible.shift.value()));
  EXPECT_EQ(impossible.shift.basis().assumptions.back().standing, Standing::kRefuted);
}

}  // namespace
}  // namespace shiftcert::estimators
