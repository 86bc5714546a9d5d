#include "shiftcert/bounds/rate_distortion.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "oracles.h"
#include "reference.h"
#include "shiftcert/bounds/erm_floor.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/worst_case.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::ErrorOf;
using test::ExpectReference;
using test::Json;
using test::kInf;
using test::Mentions;
using test::Must;
using Numbers = std::vector<double>;

FiniteProblem ProblemOf(const Json& in) { return {in["loss"], in["mu_test"], in["mu_train"]}; }

Numbers Values(const absl::StatusOr<Curve>& curve) {
  Numbers values;
  for (const Solution& solution : Must(curve)) {
    EXPECT_TRUE(solution.converged) << solution.gap;
    values.push_back(solution.value);
  }
  return values;
}

// The paper's examples: 1 and 3 on two hypotheses, 2 and 4 on a grid of eleven.
struct Example {
  LossTable loss;
  LossTable auxiliary;
};
Example ExampleOf(int number) {
  if (number % 2 == 1) return {{{0, 0}, {0, 1}}, {{0, -1}, {-1, 0}}};
  Example example;
  for (int i = 0; i <= 10; ++i) {
    const double w = i / 10.0;
    example.loss.push_back({w, 1 - w});
    example.auxiliary.push_back({w * w, (1 - w) * (1 - w)});
  }
  return example;
}

// Example 4's minimiser is a mean of n bits, so a grid of n + 1 points holds it.
double FloorOf(const Json& in) {
  const int n = in["n"];
  const double p = in["p"];
  LossTable squares;
  for (int i = 0; i <= n; ++i)
    squares.push_back({std::pow(1.0 * i / n, 2), std::pow(1 - 1.0 * i / n, 2)});
  return Must(
      ExactErmFloor(in["example"] == 3 ? ExampleOf(3).auxiliary : squares, Numbers{1 - p, p}, n));
}

TEST(Reference, RateDistortion) {
  ExpectReference("D2", 12, [](const Json& in) {
    return Values(SolveD2(ProblemOf(in), in["r"].get<Numbers>()));
  });
  ExpectReference("thm5_D2", 2, [](const Json& in) {
    return Must(SolveTheorem5(ProblemOf(in), test::ProfileOf(in["I_i"]))).value;
  });
  ExpectReference("D1", 9, [](const Json& in) {
    return Values(SolveD1(ProblemOf(in), in["n"], in["r"].get<Numbers>()));
  });
  ExpectReference("D4", 5, [](const Json& in) {
    const std::vector<Numbers> marginals = {in["p_w"].get<Numbers>()};
    return Values(SolveD4(ProblemOf(in), marginals, in["r"].get<Numbers>()));
  });
}

TEST(Reference, AuxiliaryLosses) {
  ExpectReference("v_n", 8, FloorOf);
  ExpectReference("D2_tilde", 8, [](const Json& in) {
    const Example example = ExampleOf(in["example"]);
    const double p = in["p"];
    Numbers budgets = in["r"];
    for (double& budget : budgets) budget /= in["n"].get<double>();
    const std::vector<AuxiliaryLoss> auxiliary = {{example.auxiliary, FloorOf(in)}};
    return Values(SolveD2({example.loss, {1 - p, p}, {1 - p, p}}, budgets, auxiliary));
  });
}

TEST(Reference, Figures) {
  for (int figure = 1; figure <= 4; ++figure) {
    ExpectReference("figure" + std::to_string(figure), 1, [figure](const Json& in) {
      const Example example = ExampleOf(figure);
      const int n = in["n"];
      Json curves;
      for (const double r : in["r"].get<Numbers>()) {
        WorstCaseProblem problem{.loss = example.loss, .gamma = 0, .budget = r / n, .rows = n};
        curves["max_D2"].push_back(Must(WorstCaseD2(problem)).searched);
        curves["thm1"].push_back(Must(Corollary1Gap(0.25, 0, r, n)));
        if (figure <= 2) continue;
        problem.auxiliary = {example.auxiliary};
        curves["max_D2_tilde"].push_back(Must(WorstCaseD2(problem)).searched);
      }
      return curves;
    });
  }
}

TEST(WorstCase, BeatsAGridOfShiftsAndStaysBelowItsProof) {
  const LossTable loss = {{0, 0}, {0, 1}};
  const WorstCase worst = Must(WorstCaseD2({.loss = loss, .gamma = 0.05, .budget = 0.1}));
  EXPECT_LE(test::PlainKl(worst.mu_train[1], worst.mu_test[1]), 0.05 + 1e-12);
  EXPECT_LE(worst.searched, worst.proved);
  EXPECT_FALSE(worst.is_maximum);
  for (int i = 1; i < 50; ++i) {
    const double p = i / 50.0;
    const double q = Must(KlInverseUpper(p, 0.05));
    EXPECT_GE(worst.searched + 1e-7,
              Values(SolveD2({loss, {1 - q, q}, {1 - p, p}}, Numbers{0.1}))[0]);
  }
  // With no information, one hypothesis and the worst shift attain the proved bound.
  EXPECT_TRUE(Must(WorstCaseD2({.loss = loss, .gamma = 0.05, .budget = 0})).is_maximum);
  EXPECT_NEAR(Must(WorstCaseD2({.loss = loss, .gamma = kInf, .budget = kInf})).searched, 1, 1e-6);
}

TEST(Solvers, ReachTheirLimits) {
  const FiniteProblem coin{{{0, 1}, {1, 0}}, {0.5, 0.5}, {0.5, 0.5}};
  const Numbers budgets = {kInf, 0, 1e-300, 1e-18, 2e-12, 1e300};
  const Numbers exact = {0.5, 0, 0, 0, 1e-6, 0.5};
  const std::vector<Numbers> fair = {{0.5, 0.5}};
  EXPECT_THAT(Values(SolveD2(coin, budgets)), testing::Pointwise(testing::DoubleNear(1e-8), exact));
  const Numbers lower = Values(SolveD4(coin, fair, budgets));
  for (size_t i = 0; i < exact.size(); ++i) EXPECT_NEAR(lower[i], -exact[i], 1e-8);
  EXPECT_NEAR(Values(SolveD2({{{7}}, {1}, {1}}, budgets))[0], 0, 1e-12);
  EXPECT_NEAR(
      Values(SolveD3({{{7}}, {1}, {1}}, 1'000'000'000'000, std::vector<Numbers>{{1}}, budgets))[0],
      0, 1e-12);
  const FiniteProblem scaled{{{5e9, 6e9}, {6e9, 5e9}}, {0.5, 0.5}, {0.5, 0.5}};
  EXPECT_NEAR(Values(SolveD2(scaled, Numbers{0.1}))[0], 0.2197946262e9, 10);
}

TEST(Solvers, NameWhatTheyRefuse) {
  const FiniteProblem coin{{{0, 1}, {1, 0}}, {0.5, 0.5}, {0.5, 0.5}};
  const Numbers r = {0.1};
  EXPECT_THAT(ErrorOf(SolveD1(coin, 1'000'000'000'000, r)), Mentions("SolveD1", "4 million"));
  EXPECT_THAT(ErrorOf(SolveD2({LossTable(5000, {0}), {1}, {1}}, r)), Mentions("4096", "5000"));
  EXPECT_THAT(ErrorOf(SolveD2({}, r)), Mentions("loss", "entries"));
  EXPECT_THAT(ErrorOf(SolveD2({{{0, 1}, {1}}, {1, 0}, {1, 0}}, r)), Mentions("loss[1]"));
  EXPECT_THAT(ErrorOf(SolveD2({{{0, test::kNan}}, {1, 0}, {1, 0}}, r)), Mentions("loss[0][1]"));
  EXPECT_THAT(ErrorOf(SolveD2({coin.loss, {50, 50}, {1}}, Numbers{-1})),
              Mentions("mu_test", "100", "mu_train", "budget"));
  EXPECT_THAT(ErrorOf(SolveD4(coin, {}, r)), Mentions("marginals"));
  EXPECT_THAT(ErrorOf(SolveD2(coin, r, std::vector<AuxiliaryLoss>{{coin.loss, 0.6}})),
              Mentions("auxiliary[0].floor", "0.5", "0.6"));
}

TEST(ErmFloorFromData, IsBelowTheExactFloorOftenEnough) {
  constexpr int kRows = 60;
  const double floor = Must(ExactErmFloor({{0, 1}, {1, 0}}, Numbers{0.7, 0.3}, kRows));
  double failure = 0;
  double halved_failure = 0;
  for (int k = 0; k <= kRows; ++k) {
    const double least = 1.0 * std::min(k, kRows - k) / kRows;
    const double bound = Must(ErmFloorFromData(least, 1, kRows, 0.01));
    if (bound > floor) failure += test::BinomialMass(k, kRows, 0.3);
    if ((bound + least) / 2 > floor) halved_failure += test::BinomialMass(k, kRows, 0.3);
  }
  EXPECT_LE(failure, 0.01);
  EXPECT_GT(halved_failure, 0.01);
}

}  // namespace
}  // namespace shiftcert::bounds
