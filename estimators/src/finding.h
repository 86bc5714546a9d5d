#pragma once

#include <Eigen/Core>
#include <cmath>
#include <string>
#include <vector>

namespace shiftcert::estimators {

// What one method found.
struct Finding {
  double value = 0;
  double noise = 0;  // A rough standard error, for comparing methods.
  std::string detail;
  std::vector<std::string> warnings;
};

inline Finding MeanOf(const Eigen::ArrayXd& terms) {
  const double mean = terms.mean();
  return {mean, std::sqrt((terms - mean).square().sum()) / terms.size()};
}

// The Renyi divergence ln mean exp(terms) / excess, where `excess` is the order less 1.
inline Finding RenyiOf(const Eigen::ArrayXd& terms, double excess) {
  const double top = terms.maxCoeff();
  const Finding mean = MeanOf((terms - top).exp());
  return {(top + std::log(mean.value)) / excess, mean.noise / mean.value / std::abs(excess)};
}

}  // namespace shiftcert::estimators
