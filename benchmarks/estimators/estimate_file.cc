// Times one estimate on a file of row-major doubles, and prints its value, seconds and method.
// With order 0, the first SPLIT columns are x; otherwise the first SPLIT rows are the sample of p.

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <Eigen/Core>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "shiftcert/estimators/estimate.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  namespace estimators = shiftcert::estimators;
  int columns = 0;
  int split = 0;
  double order = 0;
  estimators::EstimateOptions options;
  if (argc != 8 || !absl::SimpleAtoi(argv[2], &columns) || !absl::SimpleAtoi(argv[3], &split) ||
      !absl::SimpleAtod(argv[4], &order) || !estimators::MethodNamed(argv[5]).ok() ||
      !absl::SimpleAtoi(argv[6], &options.neighbours) ||
      !absl::SimpleAtoi(argv[7], &options.threads)) {
    std::cerr << "Usage: bench_estimators FILE COLUMNS SPLIT ORDER METHOD NEIGHBOURS THREADS\n";
    return 2;
  }
  options.method = *estimators::MethodNamed(argv[5]);
  const auto bytes = std::filesystem::file_size(argv[1]);
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> table(
      bytes / sizeof(double) / columns, columns);
  std::ifstream(argv[1], std::ios::binary)
      .read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(double));

  const auto start = std::chrono::steady_clock::now();
  const auto estimate =
      order == 0 ? estimators::EstimateInformation(table.leftCols(split),
                                                   table.rightCols(columns - split), options)
                 : estimators::EstimateDivergence(estimators::Divergence::Renyi(order),
                                                  table.topRows(split),
                                                  table.bottomRows(table.rows() - split), options);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (!estimate.ok()) {
    std::cerr << estimate.status() << '\n';
    return 1;
  }
  absl::PrintF("%.9g %.6f %s %s\n", estimate->value, taken.count(), Name(estimate->method),
               estimate->reason);
}
