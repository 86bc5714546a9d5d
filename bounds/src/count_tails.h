#pragma once

#include <cstdint>

// Binomial and hypergeometric laws in the log domain. Boost.Math has neither logarithmic tails nor
// one-sided errors, and the bounds need both.
namespace shiftcert::bounds {

// ln P(X = k) for X ~ Binomial(n, p).
double LogBinomialMass(int64_t k, int64_t n, double p);

// At least ln P(X <= k), and at least ln P(X >= k), for 0 <= k <= n.
double LogBinomialAtMost(int64_t k, int64_t n, double p);
double LogBinomialAtLeast(int64_t k, int64_t n, double p);

// At least ln P(X <= k), where X counts the marked rows among 0 < sampled < population.
double LogHypergeometricAtMost(int64_t k, int64_t sampled, int64_t marked, int64_t population);

}  // namespace shiftcert::bounds
