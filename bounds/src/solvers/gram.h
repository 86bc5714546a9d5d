#pragma once

#include "solvers/tables.h"

// The cubic steps of both solvers, kept in one file because they are slow to compile.
namespace shiftcert::bounds {

// Sets the lower triangle of `gram` to rows rows^T.
void Gram(const Matrix& rows, Matrix& gram);
// The same in single precision, at twice the speed.
void RoughGram(const Matrix& rows, Matrix& gram);

// Replaces the lower triangle of a positive definite matrix by its Cholesky factor.
bool Factorise(Matrix& matrix);

// Overwrites `side` with the solution, given the factor.
void SolveInPlace(const Matrix& factor, Vector& side);

}  // namespace shiftcert::bounds
