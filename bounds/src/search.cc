#include "search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace shiftcert::bounds {

Minimum Minimise(const std::function<double(double)>& f, double low, double high, int steps) {
  constexpr double kShare = std::numbers::phi - 1;
  const auto probe = [&f](double x) { return Minimum{x, f(x)}; };
  Minimum left = probe(high - kShare * (high - low));
  Minimum right = probe(low + kShare * (high - low));
  for (int step = 0; step < steps; ++step) {
    if (left.value <= right.value) {
      high = right.at;
      right = left;
      left = probe(high - kShare * (high - low));
    } else {
      low = left.at;
      left = right;
      right = probe(low + kShare * (high - low));
    }
  }
  return left.value <= right.value ? left : right;
}

Minimum MinimiseOverScales(const std::function<double(double)>& f, double low, double high) {
  const double from = std::log(low);
  const double to = std::log(high);
  const int points = std::max(2, static_cast<int>(std::ceil(to - from)));
  const double stride = (to - from) / points;
  const auto on_log_scale = [&](double x) { return f(std::clamp(std::exp(x), low, high)); };
  Minimum best{from, std::numeric_limits<double>::infinity()};
  for (int i = 0; i <= points; ++i) {
    const double x = from + i * stride;
    if (const double value = on_log_scale(x); value < best.value) best = {x, value};
  }
  const Minimum refined =
      Minimise(on_log_scale, std::max(from, best.at - stride), std::min(to, best.at + stride));
  if (refined.value < best.value) best = refined;
  return {std::clamp(std::exp(best.at), low, high), best.value};
}

double LastSafePoint(const std::function<double(double)>& excess, double safe, double unsafe) {
  double at_unsafe = excess(unsafe);
  if (at_unsafe <= 0) return unsafe;
  double at_safe = excess(safe);
  // False position, halving the value at an end that is kept twice (the Illinois rule).
  int last_moved = 0;
  for (int step = 0; step < 200 && at_safe < 0; ++step) {
    const double low = std::min(safe, unsafe);
    const double high = std::max(safe, unsafe);
    if (high - low <= 1e-14 * high) break;
    double x = safe + (unsafe - safe) * (at_safe / (at_safe - at_unsafe));
    if (!(x > low && x < high) || step % 4 == 3) {
      x = high > 4 * low && low > 0 ? std::sqrt(low) * std::sqrt(high) : low + (high - low) / 2;
    }
    if (const double value = excess(x); value <= 0) {
      safe = x;
      at_safe = value;
      if (last_moved < 0) at_unsafe /= 2;
      last_moved = -1;
    } else {
      unsafe = x;
      at_unsafe = value;
      if (last_moved > 0) at_safe /= 2;
      last_moved = 1;
    }
  }
  return safe;
}

int64_t FirstInteger(const std::function<bool(int64_t)>& holds, int64_t low, int64_t high) {
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace shiftcert::bounds
