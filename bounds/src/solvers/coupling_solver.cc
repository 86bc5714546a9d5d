#include "solvers/coupling_solver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/gram.h"

namespace shiftcert::bounds {

CouplingSolver::CouplingSolver(Source gain, Vector output)
    : gain_(std::move(gain.table)), law_(std::move(gain.law)), output_(std::move(output)) {
  // The problem is symmetric, and the cubic cost falls on the rows.
  if (gain_.rows() > gain_.cols()) {
    gain_ = Matrix(gain_.transpose());
    law_.swap(output_);
  }
  offsets_ = -(gain_ * law_);
  const double independent = -output_.dot(offsets_);
  bracket_.AddChannel(independent, 0);
  // Tangents of Pinsker's bound, for budgets too small for Newton's method.
  const double range = gain_.maxCoeff() - gain_.minCoeff();
  for (const double slope : {1.0, 1e5, 1e6, 1e7, 1e8, 1e15}) {
    bracket_.AddLine(independent + range * range / (8 * slope) + DualAllowance(gain_, 1), slope);
  }
}

Solution CouplingSolver::Solve(double budget, const SolverOptions& options) {
  bracket_.SetBudget(std::min(budget, std::log(gain_.rows())));
  too_cold_ = 0;
  too_warm_ = kInfinity;
  if (temperature_ < 1e-3) temperature_ = 1;  // From saturation, the way back is too long.
  const auto open = [&] { return bracket_.gap() > options.tolerance; };
  int steps = 0;
  Evaluate();
  for (; bracket_.budget() > 0 && open() && steps < options.max_steps; ++steps) {
    AddCoupling();
    if (!open() || !Linearise()) break;
    // The information need only be accurate enough to show which way the temperature must go.
    const double room = std::abs(bracket_.budget() - tilt_.information);
    const double enough = std::max(0.01 * std::min(room, 0.1) * std::min(1.0, 100 * temperature_),
                                   4 * kEpsilon / std::min(1.0, temperature_));
    if (misfit_ > enough) {
      FitOffsets();
    } else {
      MoveTemperature();
    }
  }
  return {bracket_.upper(), std::max(0.0, bracket_.gap()), !open(), steps};
}

double CouplingSolver::Evaluate() {
  work_ = gain_.colwise() + offsets_;
  tilt_.Compute(work_, law_, output_, temperature_);
  misfit_ = (output_.array() * (tilt_.load.array() - 1).abs()).sum();
  const double intercept = tilt_.potential - output_.dot(offsets_);
  const double magnitude =
      1 + temperature_ + offsets_.cwiseAbs().maxCoeff() + std::abs(tilt_.potential);
  bracket_.AddLine(intercept + DualAllowance(gain_, magnitude), temperature_);
  return intercept;
}

// Scales down the hypotheses that are used too often, and couples what is left independently.
void CouplingSolver::AddCoupling() {
  const Eigen::ArrayXd kept = tilt_.load.array().max(1).inverse();
  Eigen::ArrayXd unused = (1 - tilt_.load.array()).max(0);
  unused /= std::max((output_.array() * unused).sum(), 1e-300);
  Eigen::ArrayXd ratio;
  double gain = 0;
  double information = 0;
  for (Index z = 0; z < law_.size(); ++z) {
    ratio = tilt_.ratio.col(z).array() * kept;
    ratio += std::max(0.0, 1 - (output_.array() * ratio).sum()) * unused;
    gain += law_[z] * (output_.array() * ratio * gain_.col(z).array()).sum();
    information += law_[z] * (output_.array() * ratio * ratio.log()).sum();
  }
  bracket_.AddChannel(gain, information);
}

// The Hessian in the offsets is a graph Laplacian; its diagonal is summed from the rest, because
// the direct formula cancels when the channel is nearly deterministic.
bool CouplingSolver::Linearise() {
  for (Index z = 0; z < law_.size(); ++z) {
    work_.col(z) = output_.array() * tilt_.ratio.col(z).array() * std::sqrt(law_[z]);
  }
  Gram(work_, factor_);
  // This much damping holds each offset's step within ten temperatures, and vanishes at the fit.
  Vector diagonal = output_.array() * (1e-12 + 0.1 * (1 - tilt_.load.array()).abs());
  for (Index w = 0; w < output_.size(); ++w) {
    const Index below = output_.size() - w - 1;
    diagonal[w] += factor_.col(w).tail(below).sum();
    diagonal.tail(below) += factor_.col(w).tail(below);
  }
  factor_ = -factor_;
  factor_.diagonal() = diagonal;
  return Factorise(factor_);
}

void CouplingSolver::FitOffsets() {
  const double intercept = tilt_.potential - output_.dot(offsets_);
  const Vector shortage = output_.array() * (1 - tilt_.load.array());
  Vector step = shortage;
  SolveInPlace(factor_, step);
  step.array() -= output_.dot(step);
  const Vector start = offsets_;
  const double fall = temperature_ * shortage.dot(step);
  const double length = std::min(step.cwiseAbs().maxCoeff(), 20.0);
  const double misfit = misfit_;
  const auto try_share = [&](double share) {
    offsets_ = start + share * temperature_ * step;
    return Evaluate();
  };
  // The Hessian barely changes along a short step, which is therefore always accepted.
  double share = 1;
  double reached = try_share(share);
  while (share * length > 0.3 && !(reached <= intercept - 0.1 * share * fall)) {
    reached = try_share(share /= 2);
  }
  if (share < 1 || misfit_ < 0.5 * misfit) return;
  // Little progress from a whole step means a plateau, which may be many temperatures wide.
  for (int doubling = 0; doubling < 30; ++doubling, share *= 2) {
    const double further = try_share(2 * share);
    if (!(further < reached)) break;
    reached = further;
  }
  try_share(share);
}

void CouplingSolver::MoveTemperature() {
  Vector coupling = Vector::Zero(output_.size());
  double slope = 0;  // Of the information, against minus the log of the temperature.
  for (Index z = 0; z < law_.size(); ++z) {
    const auto mass = law_[z] * output_.array() * tilt_.ratio.col(z).array();
    const auto surprise = tilt_.log_ratio.col(z).array() - tilt_.column_information[z];
    coupling.array() += mass * surprise;
    slope += (mass * surprise.square()).sum();
  }
  Vector drift = coupling;
  SolveInPlace(factor_, drift);
  drift.array() -= output_.dot(drift);
  slope = std::max(slope - coupling.dot(drift), 1e-300);
  const double information = std::max(tilt_.information, 1e-300);
  const double overspend = std::log(information / bracket_.budget());
  (overspend > 0 ? too_cold_ : too_warm_) = temperature_;
  const double newton = overspend < -3 ? overspend : overspend * information / slope;
  double next = temperature_ * std::exp(std::clamp(newton, -1.2, 1.2));
  if (next < too_cold_ || next > too_warm_) next = std::sqrt(too_cold_ * too_warm_);
  next = std::max(next, 1e-11);
  offsets_ += (next - temperature_) * drift;
  temperature_ = next;
  Evaluate();
}

}  // namespace shiftcert::bounds
