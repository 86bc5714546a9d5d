#include "validity/frame/truths.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bounds/oracles.h"

namespace shiftcert::validity {

double EdgeRisk(int64_t errors, int64_t rows, double chance) {
  // Counts further down than this have no mass to speak of.
  const auto first = std::max<int64_t>(0, errors - 20 - std::llround(10 * std::sqrt(errors)));
  double low = static_cast<double>(errors) / static_cast<double>(rows);
  double high = 1;
  for (int step = 0; step < 45; ++step) {
    const double risk = (low + high) / 2;
    (test::BinomialRange(first, errors, rows, risk) > chance ? low : high) = risk;
  }
  return high * (1 + 1e-4);
}

int64_t EdgeErrors(int64_t errors, int64_t drawn, int64_t rows, double chance) {
  for (int64_t wrong = errors + 1; wrong < rows; ++wrong) {
    long double tail = 0;
    for (int64_t seen = std::max<int64_t>(0, drawn - rows + wrong); seen <= errors; ++seen) {
      tail += std::exp(test::LogChoose(wrong, seen) + test::LogChoose(rows - wrong, drawn - seen) -
                       test::LogChoose(rows, drawn));
    }
    if (tail <= chance) return wrong;
  }
  return rows;
}

double CoinKl(double p, double q) { return static_cast<double>(test::PlainKl(p, q)); }

double Renyi(double order, std::span<const double> p, std::span<const double> q) {
  double sum = 0;
  for (size_t i = 0; i < p.size(); ++i) {
    if (p[i] == 0) continue;
    sum += p[i] * (order == 1 ? std::log(p[i] / q[i]) : std::pow(p[i] / q[i], order - 1));
  }
  return std::max(0.0, order == 1 ? sum : std::log(sum) / (order - 1));
}

double CoinRenyi2(double p, double q) {
  return Renyi(2, std::array{p, 1 - p}, std::array{q, 1 - q});
}

double NormalBelow(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

}  // namespace shiftcert::validity
