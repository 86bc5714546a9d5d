#include "solvers/tilt.h"

#include <cmath>

namespace shiftcert::bounds {
namespace {

// Raising an exponent only loosens the dual value, and keeps slow subnormal numbers away.
constexpr double kLeastExponent = -150;

}  // namespace

void Tilt::Compute(const Matrix& gain, const Vector& law, const Vector& weights,
                   double temperature) {
  ratio.resize(gain.rows(), gain.cols());
  log_ratio.resize(gain.rows(), gain.cols());
  column_information.resize(gain.cols());
  load.setZero(gain.rows());
  potential = 0;
  const double coldness = 1 / temperature;
  for (Index z = 0; z < gain.cols(); ++z) {
    auto exponent = log_ratio.col(z).array();
    auto column = ratio.col(z).array();
    const double top = gain.col(z).maxCoeff();
    exponent = ((gain.col(z).array() - top) * coldness).max(kLeastExponent);
    column = exponent.exp();
    const double sum = (column * weights.array()).sum();
    const double log_sum = std::log(sum);
    column *= 1 / sum;
    exponent -= log_sum;
    load.array() += law[z] * column;
    column_information[z] = (weights.array() * column * exponent).sum();
    potential += law[z] * (top + temperature * log_sum);
  }
  information = law.dot(column_information);
}

double MeanUnder(const Tilt& tilt, const Matrix& table, const Vector& law, const Vector& weights) {
  double mean = 0;
  for (Index z = 0; z < law.size(); ++z) {
    mean += law[z] * (weights.array() * tilt.ratio.col(z).array() * table.col(z).array()).sum();
  }
  return mean;
}

}  // namespace shiftcert::bounds
