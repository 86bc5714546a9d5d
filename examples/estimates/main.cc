// The estimators and a theorem, called directly. Nothing that this prints is a guarantee.

#include <absl/strings/str_format.h>

#include <Eigen/Core>
#include <exception>
#include <iostream>
#include <random>

#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/estimators/estimate.h"

using shiftcert::estimators::Divergence;
using shiftcert::estimators::Estimate;
using shiftcert::estimators::Rows;

namespace {

// A category, a normal column with the given mean, and that column plus noise.
Eigen::MatrixXd Table(double mean, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  Eigen::MatrixXd table(2000, 3);
  for (auto row : table.rowwise()) {
    row(0) = static_cast<double>(random() % 2);
    row(1) = mean + normal(random);
    row(2) = row(1) + normal(random);
  }
  return table;
}

}  // namespace

int main() try {
  std::mt19937_64 random(1);
  const Eigen::MatrixXd train = Table(0, random);
  const Eigen::MatrixXd deploy = Table(1, random);

  const Estimate mi = EstimateInformation(Rows(train.col(1)), Rows(train.col(2))).value();
  const Estimate kl = EstimateDivergence(Divergence::Kl(), Rows(train).WithCategories({0}),
                                         Rows(deploy).WithCategories({0}))
                          .value();
  // The true values are ln(2) / 2 and 1 / 2.
  std::cout << absl::StrFormat("information %.2f, divergence %.2f\n", mi.value, kl.value);

  const absl::StatusOr<double> gap = shiftcert::bounds::Corollary1Gap(0.25, 0.02, 5, 1000);
  std::cout << absl::StrFormat("gap %.4f\n", gap.value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
