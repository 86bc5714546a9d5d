#pragma once

#include <optional>
#include <vector>

#include "solvers/bracket.h"
#include "solvers/tables.h"
#include "solvers/tilt.h"

namespace shiftcert::bounds {

// Maximises the mean of gain(W, Z) over channels with I(W;Z) within a budget and the mean of each
// constraint table at least 0, which every constant channel must meet. Entries are of order 1.
//
// Optimal channels are tilts, so the problem is a saddle: concave in the output weights, convex in
// the prices (the temperature, then one for each constraint). Primal-dual interior-point steps move
// both at once. They only propose points; the bracket alone decides what is returned.
class ChannelSolver {
 public:
  ChannelSolver(Source gain, std::vector<Matrix> constraints);

  Solution Solve(double budget, const SolverOptions& options);

 private:
  // Weights, then prices; and the slack that is complementary to each.
  struct Point {
    Vector values;
    Vector slacks;
  };

  void StartCold();
  // Tilts at `values`, and tells the bracket what that shows.
  void Evaluate(const Vector& values, Tilt& tilt);
  // Builds and factorises the Newton system at the current point.
  bool Linearise();
  void Differentiate();
  // The step towards values * slacks = targets.
  void Direct(const Vector& targets, Point& step);
  bool Step();
  void Advance(const Point& step);

  Matrix gain_;
  Vector law_;
  std::vector<Matrix> constraints_;
  Index hypotheses_;
  Index prices_;
  Bracket bracket_;

  Point point_;
  std::optional<Point> warm_start_;  // Still well inside, from the budget before.
  Tilt tilt_;
  Vector room_;         // How far the latest tilt is within the budget and each constraint.
  double error_ = 0;    // How far it is from optimal, in units of gain.
  double caution_ = 1;  // Shortens the steps when they stop making progress.

  // Working space.
  Tilt trial_;
  Point step_;
  Vector weights_, targets_, next_, side_, small_side_, solved_ones_;
  Matrix priced_gain_, scaled_, factor_, features_, coupling_, solved_coupling_, curvature_;
};

}  // namespace shiftcert::bounds
