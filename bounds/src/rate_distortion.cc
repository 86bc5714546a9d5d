#include "shiftcert/bounds/rate_distortion.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "numerics.h"
#include "shiftcert/core/internal/status_macros.h"
#include "solvers/channel_solver.h"
#include "solvers/coupling_solver.h"
#include "solvers/tables.h"

namespace shiftcert::bounds {
namespace {

// L_mu(w) minus the training loss, in units of the loss's spread.
struct Gains {
  Source source;
  double unit = 1;
  double allowance = 0;  // For rounding in the table itself, in the loss's units.
};

absl::StatusOr<Gains> GainsOf(std::string_view function, const FiniteProblem& problem, int64_t rows,
                              std::span<const double> budgets, const SolverOptions& options) {
  Check check(function);
  CheckTable(check, "loss", problem.loss);
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  CheckLawOf(check, "mu_test", problem.mu_test, problem.loss[0].size());
  CheckLawOf(check, "mu_train", problem.mu_train, problem.loss[0].size());
  check.Positive("tolerance", options.tolerance).AtLeast("max_steps", options.max_steps, 0);
  const auto bad = std::ranges::find_if(budgets, [](double budget) { return !(budget >= 0); });
  if (bad != budgets.end()) check.NonNegative("each information budget r", *bad);
  SHIFTCERT_RETURN_IF_ERROR(check.status());

  Matrix loss = ToMatrix(problem.loss);
  loss.array() -= loss.minCoeff();
  const double unit = std::max(loss.maxCoeff(), 1e-200);
  loss /= unit;
  const Vector risk = loss * ToLaw(problem.mu_test);
  const Matrix gain = (-loss).colwise() + risk;
  SHIFTCERT_ASSIGN_OR_RETURN(Source source,
                             ManyRows(function, OneRow(gain, ToLaw(problem.mu_train)), rows));
  return Gains{std::move(source), unit, unit * RoundingAllowance(loss, rows)};
}

// Each auxiliary loss minus its floor, scaled to order 1. Those that no channel breaks are dropped.
absl::StatusOr<std::vector<Matrix>> ConstraintsOf(const FiniteProblem& problem,
                                                  std::span<const AuxiliaryLoss> auxiliary) {
  Check check("SolveD2");
  check.That(auxiliary.size() <= 16, "auxiliary", "hold at most 16 losses", auxiliary.size());
  std::vector<Matrix> constraints;
  for (size_t k = 0; k < auxiliary.size() && check.ok(); ++k) {
    const std::string name = absl::StrCat("auxiliary[", k, "]");
    CheckTableLike(check, name + ".loss", auxiliary[k].loss, problem.loss);
    if (!check.ok()) break;
    auto [table, law] = OneRow(ToMatrix(auxiliary[k].loss), ToLaw(problem.mu_train));
    const double allowance = RoundingAllowance(table, 1);
    const double least_risk = (table * law).minCoeff();
    check.That(auxiliary[k].floor <= least_risk + allowance, name + ".floor",
               absl::StrCat("be at most v_n, which cannot exceed ", least_risk),
               auxiliary[k].floor);
    const double floor = std::min(auxiliary[k].floor, least_risk) - allowance;
    if (!(table.colwise().minCoeff().dot(law) < floor)) continue;
    table.array() -= floor;
    constraints.emplace_back(table / table.cwiseAbs().maxCoeff());
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  return constraints;
}

// Solves in rising order of budget, and returns to the loss's units.
template <class Solver>
Curve Trace(Solver solver, const Gains& gains, std::span<const double> budgets,
            const SolverOptions& options) {
  std::vector<size_t> order(budgets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return budgets[i]; });
  Curve curve(budgets.size());
  for (const size_t i : order) {
    curve[i] = solver.Solve(budgets[i], options);
    curve[i].value = curve[i].value * gains.unit + gains.allowance;
    curve[i].gap = curve[i].gap * gains.unit + 2 * gains.allowance;
  }
  return curve;
}

absl::StatusOr<Curve> SolveLower(std::string_view function, const FiniteProblem& problem,
                                 int64_t rows, std::span<const std::vector<double>> marginals,
                                 std::span<const double> budgets, const SolverOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(const Gains gains, GainsOf(function, problem, rows, budgets, options));
  Check check(function);
  check.That(!marginals.empty(), "marginals must hold at least one law");
  for (size_t j = 0; j < marginals.size() && check.ok(); ++j) {
    CheckLawOf(check, absl::StrCat("marginals[", j, "]"), marginals[j], problem.loss.size());
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  Curve least(budgets.size(), {.value = kInfinity});
  std::vector<double> attained(budgets.size(), kInfinity);
  for (const std::vector<double>& marginal : marginals) {
    const Source used = OneRow(-gains.source.table.transpose(), ToLaw(marginal));
    const Curve curve = Trace(CouplingSolver({used.table.transpose(), gains.source.law}, used.law),
                              gains, budgets, options);
    for (size_t i = 0; i < budgets.size(); ++i) {
      attained[i] = std::min(attained[i], curve[i].gap - curve[i].value);
      least[i].value = std::min(least[i].value, -curve[i].value);
      least[i].gap = attained[i] - least[i].value;
      least[i].converged = least[i].gap <= options.tolerance * gains.unit + 3 * gains.allowance;
      least[i].steps += curve[i].steps;
    }
  }
  return least;
}

}  // namespace

absl::StatusOr<Curve> SolveD2(const FiniteProblem& problem, std::span<const double> per_row_budgets,
                              std::span<const AuxiliaryLoss> auxiliary,
                              const SolverOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(Gains gains, GainsOf("SolveD2", problem, 1, per_row_budgets, options));
  SHIFTCERT_ASSIGN_OR_RETURN(std::vector<Matrix> constraints, ConstraintsOf(problem, auxiliary));
  return Trace(ChannelSolver(std::move(gains.source), std::move(constraints)), gains,
               per_row_budgets, options);
}

absl::StatusOr<Solution> SolveTheorem5(const FiniteProblem& problem, const RowProfile& information,
                                       const SolverOptions& options) {
  SHIFTCERT_RETURN_IF_ERROR(Check("SolveTheorem5").Profile("information", information).status());
  std::vector<double> budgets;
  for (const RowGroup& group : information) budgets.push_back(group.value);
  SHIFTCERT_ASSIGN_OR_RETURN(Gains gains, GainsOf("SolveTheorem5", problem, 1, budgets, options));
  gains.allowance += gains.unit * kEpsilon * static_cast<double>(budgets.size());
  const Curve curve = Trace(ChannelSolver(std::move(gains.source), {}), gains, budgets, options);
  const auto rows = static_cast<double>(RowCount(information));
  Solution mean{.converged = true};
  for (size_t i = 0; i < curve.size(); ++i) {
    const double share = static_cast<double>(information[i].rows) / rows;
    mean.value += share * curve[i].value;
    mean.gap += share * curve[i].gap;
    mean.converged &= curve[i].converged;
    mean.steps += curve[i].steps;
  }
  return mean;
}

absl::StatusOr<Curve> SolveD1(const FiniteProblem& problem, int64_t rows,
                              std::span<const double> total_budgets, const SolverOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(Gains gains,
                             GainsOf("SolveD1", problem, rows, total_budgets, options));
  return Trace(ChannelSolver(std::move(gains.source), {}), gains, total_budgets, options);
}

absl::StatusOr<Curve> SolveD4(const FiniteProblem& problem,
                              std::span<const std::vector<double>> marginals,
                              std::span<const double> per_row_budgets,
                              const SolverOptions& options) {
  return SolveLower("SolveD4", problem, 1, marginals, per_row_budgets, options);
}

absl::StatusOr<Curve> SolveD3(const FiniteProblem& problem, int64_t rows,
                              std::span<const std::vector<double>> marginals,
                              std::span<const double> total_budgets, const SolverOptions& options) {
  return SolveLower("SolveD3", problem, rows, marginals, total_budgets, options);
}

}  // namespace shiftcert::bounds
