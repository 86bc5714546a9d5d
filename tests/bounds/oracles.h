#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

// Slow, plain formulas in extended precision, which share nothing with the library.
namespace shiftcert::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline long double PlainKl(long double p, long double q) {
  return (p > 0 ? p * std::log(p / q) : 0) +
         (p < 1 ? (1 - p) * (std::log1p(-p) - std::log1p(-q)) : 0);
}

inline long double LogChoose(int64_t n, int64_t k) {
  return std::lgamma(n + 1.0L) - std::lgamma(k + 1.0L) - std::lgamma(n - k + 1.0L);
}

inline long double BinomialMass(int64_t k, int64_t n, long double p) {
  return std::exp(LogChoose(n, k) + (k > 0 ? k * std::log(p) : 0) +
                  (k < n ? (n - k) * std::log1p(-p) : 0));
}

// P(first <= X <= last) for X ~ Binomial(n, p).
inline double BinomialRange(int64_t first, int64_t last, int64_t n, long double p) {
  long double sum = 0;
  for (int64_t k = first; k <= last; ++k) sum += BinomialMass(k, n, p);
  return static_cast<double>(sum);
}

}  // namespace shiftcert::test
