#include "validity/frame/significance.h"

#include <algorithm>
#include <cmath>

#include "bounds/oracles.h"

namespace shiftcert::validity {

double BinomialPValue(int64_t violations, int64_t trials, double delta) {
  if (violations == 0) return 1;
  return std::min(1.0, test::BinomialRange(violations, trials, trials, delta));
}

void MeanTest::Add(double value, double bound, double least) {
  double stake = 0.95;
  for (double& log_capital : log_capitals_) {
    log_capital += std::log1p(stake * (value - bound) / (bound - least));
    stake /= 2;
  }
}

double MeanTest::PValue() const {
  double capital = 0;
  for (const double log_capital : log_capitals_) capital += std::exp(log_capital);
  return std::min(1.0, static_cast<double>(log_capitals_.size()) / capital);
}

}  // namespace shiftcert::validity
