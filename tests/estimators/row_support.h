#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <random>

#include "shiftcert/estimators/estimate.h"
#include "support/status.h"

namespace shiftcert::estimators {

using Eigen::MatrixXd;

template <class Distribution>
MatrixXd Filled(int rows, int columns, uint64_t seed, Distribution distribution) {
  std::mt19937_64 random(seed);
  MatrixXd values(rows, columns);
  for (int i = 0; i < values.size(); ++i) values.data()[i] = distribution(random);
  return values;
}

inline MatrixXd Normal(int rows, int columns, uint64_t seed, double mean = 0,
                       double deviation = 1) {
  return Filled(rows, columns, seed, std::normal_distribution(mean, deviation));
}

inline MatrixXd Uniform(int rows, int columns, uint64_t seed) {
  return Filled(rows, columns, seed, std::uniform_real_distribution(0.0, 1.0));
}

inline MatrixXd Mapped(MatrixXd values, double (*map)(double)) {
  for (int i = 0; i < values.size(); ++i) values.data()[i] = map(values.data()[i]);
  return values;
}

inline Estimate Kl(const Rows& p, const Rows& q, Method method = Method::kAuto) {
  return test::Must(EstimateDivergence(Divergence::Kl(), p, q, {.method = method}));
}

inline Estimate Information(const Rows& x, const Rows& y, Method method = Method::kAuto) {
  return test::Must(EstimateInformation(x, y, {.method = method}));
}

}  // namespace shiftcert::estimators
