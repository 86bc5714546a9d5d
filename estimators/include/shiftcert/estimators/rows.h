#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>
#include <vector>

namespace shiftcert::estimators {

// A sample with one observation per row: a view, without a copy, of any Eigen matrix, vector, block
// or map of floats or doubles, in either storage order. It must not outlive them. NaN is a missing
// value.
class Rows {
 public:
  template <class Matrix>
    requires((Matrix::Flags & Eigen::DirectAccessBit) != 0 &&
             (std::same_as<typename Matrix::Scalar, double> ||
              std::same_as<typename Matrix::Scalar, float>))
  Rows(const Eigen::DenseBase<Matrix>& matrix)  // NOLINT(google-explicit-constructor)
      : data_(matrix.derived().data()),
        single_(std::is_same_v<typename Matrix::Scalar, float>),
        rows_(matrix.rows()),
        columns_(matrix.cols()),
        row_stride_(matrix.derived().rowStride()),
        column_stride_(matrix.derived().colStride()) {}

  // The same view, in which these columns hold codes of categories that have no order.
  Rows WithCategories(std::vector<int> columns) const {
    Rows result = *this;
    result.categorical_ = std::move(columns);
    return result;
  }

  Eigen::Index rows() const { return rows_; }
  Eigen::Index columns() const { return columns_; }
  const std::vector<int>& categorical() const { return categorical_; }
  bool IsCategorical(Eigen::Index column) const {
    return std::ranges::count(categorical_, column) > 0;
  }

  double operator()(Eigen::Index row, Eigen::Index column) const {
    const Eigen::Index at = row * row_stride_ + column * column_stride_;
    return single_ ? static_cast<const float*>(data_)[at] : static_cast<const double*>(data_)[at];
  }

 private:
  const void* data_;
  bool single_;
  Eigen::Index rows_;
  Eigen::Index columns_;
  Eigen::Index row_stride_;
  Eigen::Index column_stride_;
  std::vector<int> categorical_;
};

}  // namespace shiftcert::estimators
