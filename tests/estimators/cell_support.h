#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "shiftcert/estimators/cell_divergence.h"
#include "support/status.h"

namespace shiftcert::estimators {

using Law = std::vector<double>;

inline CellCounts Counts(const std::vector<int64_t>& counts) {
  return test::Must(CellCounts::FromCounts(counts));
}

inline DeltaLedger Ledger(double total = 0.5) { return test::Must(DeltaLedger::Create(total)); }

inline CellCounts Draw(const Law& law, int64_t rows, std::mt19937_64& random) {
  std::vector<int64_t> counts;
  double left = 1;
  for (const double mass : law) {
    const double chance = counts.size() + 1 == law.size() ? 1 : std::clamp(mass / left, 0.0, 1.0);
    counts.push_back(std::binomial_distribution<int64_t>(rows, chance)(random));
    rows -= counts.back();
    left -= mass;
  }
  return Counts(counts);
}

// From the textbook definitions.
inline double TrueDivergence(Divergence divergence, const Law& p, const Law& q) {
  const double order = divergence.order();
  double sum = 0;
  for (size_t i = 0; i < p.size(); ++i) {
    if (divergence == Divergence::TotalVariation()) {
      sum += std::abs(p[i] - q[i]) / 2;
    } else if (divergence == Divergence::ChiSquared()) {
      sum += (p[i] - q[i]) * (p[i] - q[i]) / q[i];
    } else if (p[i] > 0) {
      sum += order == 1 ? p[i] * std::log(p[i] / q[i]) : p[i] * std::pow(p[i] / q[i], order - 1);
    }
  }
  const bool logarithm = divergence.family() == Divergence::Family::kRenyi && order != 1;
  return logarithm ? std::log(sum) / (order - 1) : sum;
}

}  // namespace shiftcert::estimators
