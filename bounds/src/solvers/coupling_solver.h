#pragma once

#include "solvers/bracket.h"
#include "solvers/tables.h"
#include "solvers/tilt.h"

namespace shiftcert::bounds {

// Maximises the mean of gain(W, Z) over couplings of two positive laws with I(W;Z) within a budget.
// Entries are of order 1. Newton's method fits one offset for each hypothesis until the tilted
// channel has the given output law, and then moves the temperature towards the budget.
class CouplingSolver {
 public:
  CouplingSolver(Source gain, Vector output);

  Solution Solve(double budget, const SolverOptions& options);

 private:
  // Tilts at the current offsets, adds its line to the bracket, and returns that line's intercept.
  double Evaluate();
  // Adds the tilt to the bracket, after repairing its output law.
  void AddCoupling();
  bool Linearise();
  void FitOffsets();
  void MoveTemperature();

  Matrix gain_;
  Vector law_;
  Vector output_;
  Bracket bracket_;

  double temperature_ = 1;
  Vector offsets_;
  Tilt tilt_;
  double misfit_ = 0;  // The L1 distance between the tilt's output law and the given one.
  // Temperatures known to spend more, and less, than the budget.
  double too_cold_ = 0;
  double too_warm_ = 0;
  Matrix work_, factor_;
};

}  // namespace shiftcert::bounds
