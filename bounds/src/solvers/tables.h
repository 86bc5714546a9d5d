#pragma once

#include <absl/status/statusor.h>

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <string_view>

#include "numerics.h"
#include "shiftcert/bounds/rate_distortion.h"

// From users' tables to matrices with a row for each hypothesis and a column for each letter.
namespace shiftcert::bounds {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

// A rectangle of finite numbers, of a size that the solvers accept.
void CheckTable(Check& check, std::string_view name, const LossTable& table);
// The same, with the shape of `model`, which has been checked.
void CheckTableLike(Check& check, std::string_view name, const LossTable& table,
                    const LossTable& model);
void CheckLawOf(Check& check, std::string_view name, std::span<const double> law, size_t size);

Matrix ToMatrix(const LossTable& table);
Vector ToLaw(std::span<const double> law);

// A table whose columns are drawn with positive probabilities.
struct Source {
  Matrix table;
  Vector law;
};

// Drops the letters that never occur.
Source OneRow(const Matrix& table, const Vector& law);

// The mean of the table over `rows` independent rows, with a column for each of their histograms.
// Histograms rarer than 1e-30 are dropped.
absl::StatusOr<Source> ManyRows(std::string_view function, const Source& one, int64_t rows);

// More than rounding can move a mean of this table's entries under a Source's law.
double RoundingAllowance(const Matrix& table, int64_t rows);

}  // namespace shiftcert::bounds
