#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

namespace fashion_mnist {

inline constexpr int64_t kClasses = 10;

struct Rows {
  at::Tensor inputs;  // At first [rows, 1, 28, 28], in [0, 1].
  at::Tensor labels;

  int64_t size() const { return labels.size(0); }
  Rows Pick(const at::Tensor& rows) const {
    return {inputs.index_select(0, rows), labels.index_select(0, rows)};
  }
  Rows Slice(int64_t first, int64_t last) const {
    return {inputs.slice(0, first, last), labels.slice(0, first, last)};
  }
};

struct DataSet {
  Rows train;
  Rows test;
  std::vector<std::string> files;  // That they were read from.
};

// Reads the four IDX files, gzipped or not, from `folder` or else from $SHIFTCERT_FASHION_MNIST.
absl::StatusOr<DataSet> Load(std::filesystem::path folder = {});

}  // namespace fashion_mnist
