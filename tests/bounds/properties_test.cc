#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "random_problems.h"
#include "shiftcert/bounds/cumulant.h"
#include "shiftcert/bounds/erm_floor.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/rate_distortion.h"
#include "support/status.h"

namespace shiftcert::bounds {
namespace {

using test::Must;
using test::RandomProblems;
using Numbers = std::vector<double>;

constexpr double kRounding = 1e-12;

double Dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double Kl(const Numbers& p, const Numbers& q) {
  double nats = 0;
  for (size_t i = 0; i < p.size(); ++i) nats += p[i] > 0 ? p[i] * std::log(p[i] / q[i]) : 0;
  return std::max(0.0, nats);
}

// The low end of an upper bound's bracket.
double Attained(const Solution& solution) { return solution.value - solution.gap - kRounding; }

std::vector<AuxiliaryLoss> Auxiliaries(RandomProblems& random, const FiniteProblem& problem,
                                       int rows) {
  const LossTable other = random.Table(problem.loss.size(), problem.mu_train.size());
  return {{problem.loss, Must(ExactErmFloor(problem.loss, problem.mu_train, rows))},
          {other, Must(ExactErmFloor(other, problem.mu_train, rows))}};
}

TEST(Properties, UpperBoundsAreOrderedRisingAndConcave) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblems random(seed);
    const int hypotheses = random.Between(2, 6);
    const FiniteProblem problem = random.Problem(hypotheses, random.Between(2, 4));
    const int rows = random.Between(1, 8);
    Numbers total;
    Numbers each;
    for (const double r : {0.0, 0.4, 0.8, 1.2, 1.6}) {
      total.push_back(r);
      each.push_back(r / rows);
    }
    const Curve d1 = Must(SolveD1(problem, rows, total));
    const Curve tilde = Must(SolveD2(problem, each, Auxiliaries(random, problem, rows)));
    const Curve d2 = Must(SolveD2(problem, each));
    const double gamma = Kl(problem.mu_train, problem.mu_test);
    for (size_t i = 0; i < total.size(); ++i) {
      EXPECT_LE(std::max({d1[i].gap, tilde[i].gap, d2[i].gap}), 1e-6);
      EXPECT_LE(Attained(d1[i]), tilde[i].value);
      EXPECT_LE(Attained(tilde[i]), d2[i].value);
      const double unit = Must(Theorem5UnitGap(gamma, {{rows, each[i]}}));
      EXPECT_LE(Attained(d2[i]), unit);
      EXPECT_LE(unit, Must(Corollary1Gap(0.25, gamma, total[i], rows)) + kRounding);
      for (const Curve& curve : {d1, tilde, d2}) {
        if (i < 2) continue;
        EXPECT_LE(Attained(curve[i - 1]), curve[i].value);
        EXPECT_LE(Attained(curve[i - 2]) + Attained(curve[i]), 2 * curve[i - 1].value);
      }
    }
  }
}

// A noisy minimiser or maximiser of the training loss, worked out on every training set.
struct Algorithm {
  double gap = 0;
  double information = 0;
  Numbers output;
};

Algorithm Enumerate(RandomProblems& random, const FiniteProblem& problem, int rows) {
  const size_t letters = problem.mu_train.size();
  const double greed = 24 * random.Unit() - 12;
  const double noise = 2 * random.Unit();
  Algorithm algorithm{.output = Numbers(problem.loss.size())};
  std::vector<Numbers> kernels;
  Numbers chances;
  for (size_t code = 0; code < static_cast<size_t>(std::pow(letters, rows)); ++code) {
    Numbers counts(letters);
    double chance = 1;
    for (size_t rest = code, row = 0; row < static_cast<size_t>(rows); ++row, rest /= letters) {
      counts[rest % letters] += 1.0 / rows;
      chance *= problem.mu_train[rest % letters];
    }
    if (chance == 0) continue;
    Numbers kernel;
    for (const Numbers& loss : problem.loss) {
      kernel.push_back(std::exp(-greed * Dot(loss, counts) + noise * random.Unit()));
    }
    const double sum = std::reduce(kernel.begin(), kernel.end());
    for (size_t w = 0; w < kernel.size(); ++w) {
      kernel[w] /= sum;
      algorithm.output[w] += chance * kernel[w];
      algorithm.gap += chance * kernel[w] *
                       (Dot(problem.loss[w], problem.mu_test) - Dot(problem.loss[w], counts));
    }
    kernels.push_back(kernel);
    chances.push_back(chance);
  }
  for (size_t s = 0; s < kernels.size(); ++s) {
    algorithm.information += chances[s] * Kl(kernels[s], algorithm.output);
  }
  return algorithm;
}

TEST(Properties, TrueGapsLieBetweenTheBounds) {
  int near_upper = 0;
  int near_lower = 0;
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblems random(seed);
    const int hypotheses = random.Between(2, 4);
    const FiniteProblem problem = random.Problem(hypotheses, random.Between(2, 3));
    const int rows = random.Between(1, 4);
    const Algorithm algorithm = Enumerate(random, problem, rows);
    const Numbers total = {algorithm.information + 1e-15, 0};
    const Numbers each = {total[0] / rows};
    const std::vector<Numbers> own = {algorithm.output};
    const std::vector<Numbers> family = {random.Law(hypotheses), algorithm.output};
    const Curve d1 = Must(SolveD1(problem, rows, total));
    const Curve d3 = Must(SolveD3(problem, rows, own, total));
    const Solution d4 = Must(SolveD4(problem, own, each))[0];
    EXPECT_LE(std::max(d3[0].gap, d4.gap), 1e-6);
    EXPECT_LE(algorithm.gap - kRounding, d1[0].value);
    EXPECT_LE(algorithm.gap - kRounding,
              Must(SolveD2(problem, each, Auxiliaries(random, problem, rows)))[0].value);
    EXPECT_GE(algorithm.gap + kRounding, d3[0].value);
    EXPECT_GE(d3[0].value + d3[0].gap, d4.value);
    EXPECT_GE(d4.value, Must(SolveD4(problem, family, each))[0].value);
    EXPECT_GE(d4.value + d4.gap,
              Must(Theorem6Lower(Must(BoundedCumulant(1)), d3[1].value, total[0], rows)));
    near_upper += algorithm.gap > (d1[0].value + d1[1].value) / 2 + 1e-3;
    near_lower += algorithm.gap < (d3[0].value + d3[1].value) / 2 - 1e-3;
  }
  // Bounds with half the allowance for information would have failed this often.
  EXPECT_GT(near_upper, 20);
  EXPECT_GT(near_lower, 20);
}

TEST(Properties, SolversConvergeAndStoppingEarlyStaysValid) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblems random(seed);
    const int hypotheses = random.Between(2, 60);
    const FiniteProblem problem = random.Problem(hypotheses, random.Between(2, 30));
    const Numbers r = {seed % 3 == 0 ? std::pow(10, -10 * random.Unit()) : 2 * random.Unit()};
    const std::vector<Numbers> marginal = {random.Law(hypotheses)};
    const Solution upper = Must(SolveD2(problem, r))[0];
    const Solution lower = Must(SolveD4(problem, marginal, r))[0];
    EXPECT_TRUE(upper.converged && lower.converged) << upper.gap << " " << lower.gap;
    const SolverOptions early{.max_steps = seed % 4};
    const Solution early_upper = Must(SolveD2(problem, r, {}, early))[0];
    const Solution early_lower = Must(SolveD4(problem, marginal, r, early))[0];
    EXPECT_GE(early_upper.value, upper.value);
    EXPECT_LE(Attained(early_upper), upper.value);
    EXPECT_LE(early_lower.value, lower.value);
    EXPECT_GE(early_lower.value + early_lower.gap, lower.value);
  }
}

TEST(Properties, WarmStartsSaveStepsAndChangeNoValue) {
  const FiniteProblem problem = RandomProblems(5).Problem(25, 25);
  Numbers budgets;
  for (int i = 1; i <= 40; ++i) budgets.push_back(0.02 * i);
  const Curve warm = Must(SolveD2(problem, budgets));
  int saved = 0;
  for (size_t i = 0; i < budgets.size(); ++i) {
    const Solution cold = Must(SolveD2(problem, Numbers{budgets[i]}))[0];
    EXPECT_NEAR(warm[i].value, cold.value, 1e-8);
    saved += cold.steps - warm[i].steps;
  }
  EXPECT_GT(saved, 40);
}

}  // namespace
}  // namespace shiftcert::bounds
