#pragma once

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "shiftcert/bounds/rate_distortion.h"

namespace shiftcert::test {

// Seeded problems that are the same under every standard library.
class RandomProblems {
 public:
  explicit RandomProblems(uint64_t seed) : engine_(seed) {}

  double Unit() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  int Between(int low, int high) { return low + static_cast<int>(Unit() * (high - low + 1)); }

  // Even or very uneven, sometimes with a letter that never occurs.
  std::vector<double> Law(size_t size) {
    const double power = Unit() < 0.3 ? 6 : 1;
    std::vector<double> law(size);
    for (double& mass : law) mass = std::pow(Unit(), power);
    if (size > 2 && Unit() < 0.3) law[engine_() % size] = 0;
    const double sum = std::reduce(law.begin(), law.end());
    for (double& mass : law) mass /= sum;
    return law;
  }

  // In [0, 1]: continuous, or coarse and so full of ties.
  bounds::LossTable Table(size_t hypotheses, size_t letters) {
    const bool coarse = Unit() < 0.4;
    bounds::LossTable table(hypotheses, std::vector<double>(letters));
    for (std::vector<double>& row : table) {
      for (double& loss : row) loss = coarse ? Between(0, 2) / 2.0 : Unit();
    }
    return table;
  }

  bounds::FiniteProblem Problem(size_t hypotheses, size_t letters) {
    bounds::FiniteProblem problem{Table(hypotheses, letters), Law(letters), Law(letters)};
    if (Unit() < 0.4) problem.mu_test = problem.mu_train;
    return problem;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace shiftcert::test
