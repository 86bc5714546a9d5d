#pragma once

#include <cstddef>
#include <vector>

#include "samples/encoding.h"

namespace shiftcert::estimators {

// An exact k-d tree whose leaves are laid out for SIMD scans, with a tight box on every node. It is
// not nanoflann's because KSG needs the maximum norm and counts whole subtrees at once.
struct KdTree {
  static constexpr int kLanes = 4;

  struct Node {
    int count = 0;
    int right = 0;  // 0 for a leaf. The left child follows its parent.
    int axis = 0;
    int first = 0;  // Of its points, in tree order.
    double split = 0;
    size_t offset = 0;  // Of a leaf's coordinates: axis by axis, each padded to the lanes.
  };

  static int Padded(int count) { return (count + kLanes - 1) / kLanes * kLanes; }

  KdTree() = default;
  explicit KdTree(const PointsRef& source);

  int dimensions = 0;
  std::vector<Node> nodes;
  std::vector<double> boxes;  // Per node, the padded low corner and then the high one.
  std::vector<double> leaves;
  Points points;  // In tree order, in which neighbours are close in memory.
};

enum class Norm { kSquaredEuclidean, kMaximum };

// For each query, a column of `out` gets the rising distances to its out.rows() nearest points.
void NearestDistances(const KdTree& tree, Norm norm, const PointsRef& queries,
                      Eigen::MatrixXd& out);

// How many points lie strictly within each query's radius, in the maximum norm.
void CountWithin(const KdTree& tree, const PointsRef& queries, const double* radii, int* counts);

}  // namespace shiftcert::estimators
