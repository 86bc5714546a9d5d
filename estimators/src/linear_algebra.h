#pragma once

#include <Eigen/Core>

// Eigen's decompositions are slow to compile, so one file holds them all.
namespace shiftcert::estimators {

// A normal law's covariance, ready for densities.
struct Whitening {
  explicit Whitening(const Eigen::MatrixXd& covariance);
  Eigen::MatrixXd Precision() const;

  Eigen::MatrixXd matrix;  // Times a centred column, gives one of unit covariance.
  double log_determinant;  // Of the covariance; NaN unless that is positive definite.
};

struct Spectrum {
  Eigen::VectorXd values;  // Rising.
  Eigen::MatrixXd vectors;
};
Spectrum SymmetricSpectrum(const Eigen::MatrixXd& matrix);

// a b, a' b and a b'.
using MatrixRef = Eigen::Ref<const Eigen::MatrixXd>;
Eigen::MatrixXd Product(const MatrixRef& a, const MatrixRef& b);
Eigen::MatrixXd InnerProducts(const MatrixRef& a, const MatrixRef& b);
Eigen::MatrixXd OuterProducts(const MatrixRef& a, const MatrixRef& b);

}  // namespace shiftcert::estimators
