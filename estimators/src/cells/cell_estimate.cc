#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "cells/arguments.h"
#include "cells/generator.h"
#include "shiftcert/estimators/cell_divergence.h"

namespace shiftcert::estimators {
namespace {

struct Cell {
  double p_count;
  double q_count;
};

struct Table {
  std::vector<Cell> cells;  // Those that either sample reached.
  double p_rows;
  double q_rows;
};

// Harmonic numbers estimate p ln p and ln q with a bias that falls exponentially in the count.
double CorrectedKl(const Table& table) {
  const double p_total = Digamma(table.p_rows);
  const double q_total = Digamma(table.q_rows + 1);
  double sum = 0;
  for (const auto [p_count, q_count] : table.cells) {
    if (p_count == 0) continue;
    sum += p_count * ((Digamma(p_count) - p_total) - (Digamma(q_count + 1) - q_total));
  }
  return sum / table.p_rows;
}

// ln of the falling-factorial estimate of probability^power.
double LogPower(double count, double rows, double power) {
  if (count + 1 <= power) return -kInfinity;
  const auto falling = [power](double x) {
    // The difference of two huge values would lose its digits.
    return x > 1e6 * (1 + std::abs(power)) ? power * std::log(x + (1 - power) / 2)
                                           : LogGamma(x + 1) - LogGamma(x + 1 - power);
  };
  return falling(count) - falling(rows);
}

// Half a count in every cell, for orders at which the counts are too small to correct.
double SmoothedLogRatio(const Table& table, const Cell& cell) {
  const double added = table.cells.size() / 2.0;
  return std::log((cell.p_count + 0.5) / (table.p_rows + added) * (table.q_rows + added) /
                  (cell.q_count + 0.5));
}

double LogSumExp(const std::vector<double>& terms) {
  const double top = std::ranges::max(terms);
  if (std::isinf(top)) return top;
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - top);
  return top + std::log(sum);
}

double CorrectedRenyi(const Table& table, double order) {
  std::vector<double> terms(table.cells.size());
  const bool correctable = std::ranges::max(table.cells, {}, &Cell::p_count).p_count + 1 > order;
  std::ranges::transform(table.cells, terms.begin(), [&](const Cell& cell) {
    if (!correctable) return SmoothedLogRatio(table, cell);
    return LogPower(cell.p_count, table.p_rows, order) +
           LogPower(cell.q_count, table.q_rows, 1 - order);
  });
  return correctable ? LogSumExp(terms) / (order - 1) : std::ranges::max(terms);
}

// Takes from each |difference| what normal noise of its own size would add to it.
double CorrectedTotalVariation(const Table& table) {
  double sum = 0;
  for (const auto [p_count, q_count] : table.cells) {
    const double p = p_count / table.p_rows;
    const double q = q_count / table.q_rows;
    const double noise = std::sqrt(p * (1 - p) / table.p_rows + q * (1 - q) / table.q_rows);
    sum += std::abs(p - q);
    if (noise == 0) continue;
    const double z = std::abs(p - q) / noise / std::numbers::sqrt2;
    sum -= noise * std::numbers::sqrt2 *
           (std::exp(-z * z) * std::numbers::inv_sqrtpi - z * std::erfc(z));
  }
  return sum / 2;
}

double Corrected(Divergence divergence, const Table& table) {
  if (divergence == Divergence::TotalVariation()) return CorrectedTotalVariation(table);
  if (divergence == Divergence::ChiSquared()) return std::expm1(CorrectedRenyi(table, 2));
  if (std::abs(divergence.order() - 1) < 1e-5) return CorrectedKl(table);
  return CorrectedRenyi(table, divergence.order());
}

double PlugIn(Divergence divergence, const Table& table) {
  const Generator generator(divergence);
  double sum = 0;
  double largest = 0;
  std::vector<double> log_terms;
  for (const auto [p_count, q_count] : table.cells) {
    const double p = p_count / table.p_rows;
    const double q = q_count / table.q_rows;
    sum += generator.Term(p, q);
    largest = std::max(largest, std::log(p / q));
    log_terms.push_back(std::log(p) + (divergence.order() - 1) * std::log(p / q));
  }
  if (std::isinf(divergence.order())) return largest;
  // High powers overflow outside logarithms.
  return divergence.order() > 2 ? LogSumExp(log_terms) / (divergence.order() - 1)
                                : generator.Finish(sum);
}

std::vector<double> Shares(Divergence divergence, const CellCounts& p, const CellCounts& q) {
  const Generator generator(divergence.order() > 16 ? Divergence::Renyi(16) : divergence);
  std::vector<double> shares(p.cells());
  for (int cell = 0; cell < p.cells(); ++cell) {
    if (p.counts()[cell] + q.counts()[cell] == 0) continue;
    const double q_count = std::max<double>(q.counts()[cell], 0.5);
    shares[cell] = std::max(
        0.0, generator.Term(static_cast<double>(p.counts()[cell]) / p.rows(), q_count / q.rows()));
  }
  const double total = std::reduce(shares.begin(), shares.end());
  if (total > 0) {
    for (double& share : shares) share /= total;
  }
  return shares;
}

}  // namespace

absl::StatusOr<CellEstimate> EstimateCellDivergence(Divergence divergence, const CellCounts& p,
                                                    const CellCounts& q) {
  SHIFTCERT_RETURN_IF_ERROR(CheckPair("EstimateCellDivergence", divergence, p, q)
                                .AtLeast("the first sample's rows", p.rows(), 1)
                                .AtLeast("the second sample's rows", q.rows(), 1)
                                .status());
  Table table{{}, static_cast<double>(p.rows()), static_cast<double>(q.rows())};
  CellEstimate estimate;
  for (int index = 0; index < p.cells(); ++index) {
    const Cell cell{static_cast<double>(p.counts()[index]), static_cast<double>(q.counts()[index])};
    if (cell.p_count + cell.q_count > 0) table.cells.push_back(cell);
    if (cell.q_count == 0) estimate.only_in_p += cell.p_count / table.p_rows;
    if (cell.p_count == 0) estimate.only_in_q += cell.q_count / table.q_rows;
  }
  estimate.value = Corrected(divergence, table);
  estimate.plug_in = PlugIn(divergence, table);
  estimate.shares = Shares(divergence, p, q);
  estimate.basis.method = absl::StrCat("bias-corrected cell ", divergence.name());
  return estimate;
}

}  // namespace shiftcert::estimators
