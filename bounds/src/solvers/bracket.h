#pragma once

#include <vector>

#include "numerics.h"
#include "solvers/tables.h"

namespace shiftcert::bounds {

// What is known of a concave curve, the largest mean gain at each information budget: lines above
// it, from dual points, and channels below it. Knowledge from one budget serves the next.
class Bracket {
 public:
  void SetBudget(double budget);

  // The curve is nowhere above intercept + slope * budget.
  void AddLine(double intercept, double slope);
  // `slacks` says by how much the channel meets each further linear constraint.
  void AddChannel(double gain, double information, Vector slacks = {});

  double budget() const { return budget_; }
  double upper() const { return upper_; }
  double gap() const { return upper_ - lower_; }

 private:
  struct Line {
    double intercept;
    double slope;
  };
  struct Channel {
    double gain;
    double information;
    Vector slacks;
  };

  bool IsFeasible(const Channel& channel) const;
  // Raises the lower end by mixing this channel with each of those before it.
  void Mix(size_t index);

  std::vector<Line> lines_;
  std::vector<Channel> channels_;
  double budget_ = 0;
  double upper_ = kInfinity;
  double lower_ = -kInfinity;
};

}  // namespace shiftcert::bounds
