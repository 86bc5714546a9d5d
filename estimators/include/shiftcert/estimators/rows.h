#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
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
      : rows_(matrix.rows()) {
    const Matrix& source = matrix.derived();
    for (Eigen::Index column = 0; column < source.cols(); ++column) {
      columns_.push_back({source.data() + column * source.colStride(), source.rowStride(),
                          std::is_same_v<typename Matrix::Scalar, float>});
    }
  }

  // One view of the columns of all `parts`, which may lie apart, as a data frame's do. Nothing if
  // there are none, or if they differ in their numbers of rows.
  static std::optional<Rows> SideBySide(std::span<const Rows> parts) {
    if (parts.empty()) return std::nullopt;
    Rows result = parts[0];
    for (const Rows& part : parts.subspan(1)) {
      if (part.rows_ != result.rows_) return std::nullopt;
      for (const int column : part.categorical_) {
        result.categorical_.push_back(static_cast<int>(result.columns()) + column);
      }
      result.columns_.insert(result.columns_.end(), part.columns_.begin(), part.columns_.end());
    }
    return result;
  }

  // The same view, in which these columns hold codes of categories that have no order.
  Rows WithCategories(std::vector<int> columns) const {
    Rows result = *this;
    result.categorical_ = std::move(columns);
    return result;
  }

  Eigen::Index rows() const { return rows_; }
  Eigen::Index columns() const { return std::ssize(columns_); }
  const std::vector<int>& categorical() const { return categorical_; }
  bool IsCategorical(Eigen::Index column) const {
    return std::ranges::count(categorical_, column) > 0;
  }

  double operator()(Eigen::Index row, Eigen::Index column) const {
    const auto& [data, stride, single] = columns_[column];
    const Eigen::Index at = row * stride;
    return single ? static_cast<const float*>(data)[at] : static_cast<const double*>(data)[at];
  }

 private:
  struct Column {
    const void* data;
    Eigen::Index stride;
    bool single;
  };

  Eigen::Index rows_;
  std::vector<Column> columns_;
  std::vector<int> categorical_;
};

}  // namespace shiftcert::estimators
