#include "solvers/gram.h"

#include <Eigen/Cholesky>

namespace shiftcert::bounds {

void Gram(const Matrix& rows, Matrix& gram) {
  gram.setZero(rows.rows(), rows.rows());
  gram.selfadjointView<Eigen::Lower>().rankUpdate(rows);
}

bool Factorise(Matrix& matrix) {
  return Eigen::LLT<Eigen::Ref<Matrix>>(matrix).info() == Eigen::Success;
}

void SolveInPlace(const Matrix& factor, Eigen::Ref<Vector> side) {
  factor.triangularView<Eigen::Lower>().solveInPlace(side);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(side);
}

}  // namespace shiftcert::bounds
