// Reads a problem with a list of budgets from standard input, and prints how long SolveD2 takes to
// close its gap to 1e-6, checks and copies included.

#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

#include "shiftcert/bounds/rate_distortion.h"

namespace {

namespace bounds = shiftcert::bounds;
using Clock = std::chrono::steady_clock;

nlohmann::json Time(const nlohmann::json& in) {
  const bounds::FiniteProblem problem{in.at("loss"), in.at("mu_test"), in.at("mu_train")};
  const std::vector<double> budgets = in.at("r");
  bounds::Curve curve;
  std::vector<double> times;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(500);
  while (times.empty() || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    curve = bounds::SolveD2(problem, budgets, {}, {.tolerance = 1e-6}).value();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  double gap = 0;
  int steps = 0;
  for (const bounds::Solution& solution : curve) {
    gap = std::max(gap, solution.gap);
    steps += solution.steps;
  }
  return {{"seconds", times[times.size() / 2]},
          {"value", curve.at(0).value},
          {"gap", gap},
          {"steps", steps}};
}

}  // namespace

int main() {
  try {
    std::cout << Time(nlohmann::json::parse(std::cin)) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
