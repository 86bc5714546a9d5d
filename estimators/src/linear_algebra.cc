#include "linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <limits>

namespace shiftcert::estimators {

using Eigen::MatrixXd;

Whitening::Whitening(const MatrixXd& covariance)
    : matrix(MatrixXd::Identity(covariance.rows(), covariance.rows())),
      log_determinant(std::numeric_limits<double>::quiet_NaN()) {
  const Eigen::LLT<MatrixXd> factor(covariance);
  if (factor.info() != Eigen::Success) return;
  factor.matrixL().solveInPlace(matrix);
  log_determinant = 2 * factor.matrixLLT().diagonal().array().log().sum();
}

MatrixXd Whitening::Precision() const { return InnerProducts(matrix, matrix); }

Spectrum SymmetricSpectrum(const MatrixXd& matrix) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(matrix);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

MatrixXd Product(const MatrixRef& a, const MatrixRef& b) { return a * b; }
MatrixXd InnerProducts(const MatrixRef& a, const MatrixRef& b) { return a.transpose() * b; }
MatrixXd OuterProducts(const MatrixRef& a, const MatrixRef& b) { return a * b.transpose(); }

}  // namespace shiftcert::estimators
