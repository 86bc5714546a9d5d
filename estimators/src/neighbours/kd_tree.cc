#include "neighbours/kd_tree.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common.h"

namespace shiftcert::estimators {
namespace {

class Builder {
 public:
  explicit Builder(KdTree& tree)
      : tree_(tree),
        dimensions_(tree.dimensions),
        padded_(KdTree::Padded(dimensions_)),
        leaf_size_(dimensions_ <= 3 ? 32 : 64),
        spare_(dimensions_, tree.points.cols()) {}

  // Points move between two buffers, level by level, so that every pass streams.
  void Grow(int first, int count, bool in_spare) {
    const int index = tree_.nodes.size();
    tree_.nodes.push_back({.count = count, .first = first});
    tree_.boxes.resize(tree_.boxes.size() + 2 * padded_);
    double* from = At(in_spare, first);
    if (count <= leaf_size_) {
      if (in_spare) std::copy_n(from, count * dimensions_, At(false, first));
      FillLeaf(index, from);
      return;
    }
    const auto [axis, split] = ChooseSplit(from, count);
    const int left = Partition(from, At(!in_spare, first), count, axis, split);
    Grow(first, left, !in_spare);
    const int right = tree_.nodes.size();
    Grow(first + left, count - left, !in_spare);
    tree_.nodes[index] = {count, right, axis, first, split};
    for (size_t i = 0; i < dimensions_; ++i) {
      Box(index)[i] = std::min(Box(index + 1)[i], Box(right)[i]);
      Box(index)[padded_ + i] = std::max(Box(index + 1)[padded_ + i], Box(right)[padded_ + i]);
    }
  }

 private:
  double* At(bool in_spare, int point) {
    return (in_spare ? spare_ : tree_.points).col(point).data();
  }
  double* Box(int node) { return &tree_.boxes[2 * padded_ * node]; }

  // The median of the axis with most variance, both judged from a few points.
  std::pair<int, double> ChooseSplit(const double* points, int count) {
    constexpr int kMostProbes = 63;
    const int probes = std::clamp(count / 4, 15, kMostProbes);
    std::array<const double*, kMostProbes> probe{};
    const int step = count / probes;
    for (int i = 0; i < probes; ++i)
      probe[i] = points + (i * step + random_.Below(step)) * dimensions_;
    std::pair<double, int> widest = {-1, 0};
    for (size_t axis = 0; axis < dimensions_; ++axis) {
      double sum = 0;
      double squares = 0;
      for (int i = 0; i < probes; ++i) {
        const double offset = probe[i][axis] - probe[0][axis];
        sum += offset;
        squares += offset * offset;
      }
      widest = std::max(widest, {squares - sum * sum / probes, axis});
    }
    std::array<double, kMostProbes> values{};
    for (int i = 0; i < probes; ++i) values[i] = probe[i][widest.second];
    std::nth_element(values.begin(), values.begin() + probes / 2, values.begin() + probes);
    return {widest.second, values[probes / 2]};
  }

  // Points on the split alternate between the sides, so that neither stays empty.
  int Partition(const double* from, double* to, int count, int axis, double split) const {
    int left = 0;
    int right = count - 1;
    int ties = 0;
    for (int i = 0; i < count; ++i, from += dimensions_) {
      ties += from[axis] == split;
      const int goes_left = (from[axis] < split) | ((from[axis] == split) & ties);
      double* target = to + (right + goes_left * (left - right)) * dimensions_;
      // Too short to be worth a call to memcpy.
      for (size_t j = 0; j < dimensions_; ++j) target[j] = from[j] + 0.0;
      left += goes_left;
      right -= 1 - goes_left;
    }
    return left;
  }

  void FillLeaf(int index, const double* points) {
    KdTree::Node& node = tree_.nodes[index];
    const size_t stride = KdTree::Padded(node.count);
    node.offset = tree_.leaves.size();
    tree_.leaves.resize(node.offset + stride * dimensions_, kInfinity);
    for (size_t axis = 0; axis < dimensions_; ++axis) {
      double low = kInfinity;
      double high = -kInfinity;
      for (int i = 0; i < node.count; ++i) {
        const double value = tree_.leaves[node.offset + axis * stride + i] =
            points[i * dimensions_ + axis];
        low = std::min(low, value);
        high = std::max(high, value);
      }
      Box(index)[axis] = low;
      Box(index)[padded_ + axis] = high;
    }
  }

  KdTree& tree_;
  size_t dimensions_;
  size_t padded_;
  int leaf_size_;
  Points spare_;
  Random random_{0};
};

}  // namespace

KdTree::KdTree(const PointsRef& source) : dimensions(source.rows()), points(source) {
  leaves.reserve(points.size() + points.size() / 8);
  Builder(*this).Grow(0, points.cols(), /*in_spare=*/false);
}

}  // namespace shiftcert::estimators
