#pragma once

#include <absl/status/statusor.h>

#include <Eigen/Core>
#include <string>
#include <vector>

#include "shiftcert/estimators/rows.h"

namespace shiftcert::cli {

// Columns of a file as numbers. Text columns hold codes.
struct FileSample {
  std::vector<std::string> names;
  std::vector<int> categorical;
  Eigen::MatrixXd values;

  estimators::Rows rows() const { return estimators::Rows(values).WithCategories(categorical); }
};

struct SamplePair {
  FileSample first;
  FileSample second;
  std::vector<std::string> warnings;
};

// `categorical` names columns of numbers that are to count as categories.
absl::StatusOr<SamplePair> ReadSides(const std::string& path, const std::vector<std::string>& x,
                                     const std::vector<std::string>& y,
                                     const std::vector<std::string>& categorical);

// Without `columns`, takes those that both files have, but for `id`, `window` and free text. A
// category has the same code in both samples.
absl::StatusOr<SamplePair> ReadTrainAndDeploy(const std::string& train, const std::string& deploy,
                                              const std::vector<std::string>& columns,
                                              const std::vector<std::string>& categorical);

}  // namespace shiftcert::cli
