#include "solvers/gram.h"

#include <Eigen/Cholesky>

namespace shiftcert::bounds {

void Gram(const Matrix& rows, Matrix& gram) {
  gram.setZero(rows.rows(), rows.rows());
  gram.selfadjointView<Eigen::Lower>().rankUpdate(rows);
}

void RoughGram(const Matrix& rows, Matrix& gram) {
  const Eigen::MatrixXf single = rows.cast<float>();
  Eigen::MatrixXf product = Eigen::MatrixXf::Zero(rows.rows(), rows.rows());
  product.selfadjointView<Eigen::Lower>().rankUpdate(single);
  gram = product.cast<double>();
}

bool Factorise(Matrix& matrix) {
  return Eigen::LLT<Eigen::Ref<Matrix>>(matrix).info() == Eigen::Success;
}

void SolveInPlace(const Matrix& factor, Vector& side) {
  factor.triangularView<Eigen::Lower>().solveInPlace(side);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(side);
}

}  // namespace shiftcert::bounds
