#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace shiftcert::estimators {

// SplitMix64. The standard's distributions differ between libraries, so results for a seed would.
class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(Mix(Mix(seed) + stream)) {}

  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t Bits() { return Mix(state_ += 0x9e3779b97f4a7c15); }
  // In (0, 1).
  double Uniform() { return (static_cast<double>(Bits() >> 12) + 0.5) * 0x1p-52; }
  int Below(int count) { return static_cast<int>(((Bits() >> 32) * count) >> 32); }

  std::vector<int> Permutation(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int i = count - 1; i > 0; --i) std::swap(order[i], order[Below(i + 1)]);
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace shiftcert::estimators
