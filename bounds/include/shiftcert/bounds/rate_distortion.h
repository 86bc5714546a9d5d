#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "shiftcert/core/row_profile.h"

// The sharpest bounds on the EXPECTED gap that an information budget allows, when hypotheses and
// data take finitely many values. Budgets are in nats and may be infinite. A call with several
// budgets traces a curve, each point starting from the one before.
//
// A table may have 4096 hypotheses and 4 million entries; a larger one is refused at once.
// Cost: about 15 steps of O(hypotheses^2 (letters + hypotheses)).
// Proof note: docs/proofs/rate-distortion.md.
namespace shiftcert::bounds {

using LossTable = std::vector<std::vector<double>>;  // Indexed [hypothesis][letter].

struct FiniteProblem {
  LossTable loss;
  std::vector<double> mu_test;   // The law of a letter in deployment.
  std::vector<double> mu_train;  // And in training.
};

// A loss of the user's choice (Theorem 11). `floor` is at most v_n, the expected least training
// value of that loss; see erm_floor.h.
struct AuxiliaryLoss {
  LossTable loss;
  double floor = 0;
};

struct SolverOptions {
  double tolerance = 1e-8;  // The gap sought, as a share of the largest loss minus the least.
  int max_steps = 200;      // For each budget.
};

struct Solution {
  double value = 0;  // A dual value: a valid bound, however early the solver stopped.
  double gap = 0;    // Some channel within the budget comes this close to `value`.
  bool converged = false;
  int steps = 0;
};

using Curve = std::vector<Solution>;  // One for each budget, in the order given.

// Upper bounds. D_2 (Theorem 2) at budgets on I(W;S) / n. With auxiliary losses, at most 16, this
// is Theorem 11's improvement.
absl::StatusOr<Curve> SolveD2(const FiniteProblem& problem, std::span<const double> per_row_budgets,
                              std::span<const AuxiliaryLoss> auxiliary = {},
                              const SolverOptions& options = {});

// Theorem 5: the mean of D_2(I_i), where `information` bounds each I(W;Z_i).
absl::StatusOr<Solution> SolveTheorem5(const FiniteProblem& problem, const RowProfile& information,
                                       const SolverOptions& options = {});

// D_1 itself, at budgets on I(W;S). Its table has a letter for each histogram of `rows` rows.
absl::StatusOr<Curve> SolveD1(const FiniteProblem& problem, int64_t rows,
                              std::span<const double> total_budgets,
                              const SolverOptions& options = {});

// Lower bounds, for an algorithm whose output has one of the laws in `marginals`; a mixture of them
// is not covered. D_4 (Theorem 7) at budgets on I(W;S) / n.
absl::StatusOr<Curve> SolveD4(const FiniteProblem& problem,
                              std::span<const std::vector<double>> marginals,
                              std::span<const double> per_row_budgets,
                              const SolverOptions& options = {});

// D_3 itself, at budgets on I(W;S).
absl::StatusOr<Curve> SolveD3(const FiniteProblem& problem, int64_t rows,
                              std::span<const std::vector<double>> marginals,
                              std::span<const double> total_budgets,
                              const SolverOptions& options = {});

}  // namespace shiftcert::bounds
