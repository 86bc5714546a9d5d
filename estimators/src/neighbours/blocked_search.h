#pragma once

#include <vector>

#include "samples/encoding.h"

namespace shiftcert::estimators {

// Exhaustive search for high dimensions, as a blocked single-precision matrix product that keeps
// only each query's best. The winners' distances are then taken again in double precision.
struct BlockedIndex {
  static constexpr int kPanel = 32;

  // `source` must outlive the index.
  explicit BlockedIndex(const PointsRef& source);

  PointsRef points;
  // Per kPanel points: half their squared norms, then their coordinates axis by axis.
  std::vector<float> panels;
};

// As for a KdTree, in squared Euclidean distance. Pass a few hundred queries at a time.
void NearestDistances(const BlockedIndex& index, const PointsRef& queries, Eigen::MatrixXd& out);

}  // namespace shiftcert::estimators
