#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <span>

// Theorem 8: bounds on the gap (risk in deployment minus training loss) of the weights of one run,
// for one look. Proof note: docs/proofs/theorem-8.md.
namespace shiftcert::bounds {

// Defines R(x) = sqrt(2 sigma2 (renyi2_shift + x / rows)). The divergences may be infinite.
struct Renyi2Setting {
  // The loss's sub-Gaussian constant in deployment.
  double sigma2 = std::numeric_limits<double>::quiet_NaN();
  // Independent training rows.
  int64_t rows = 0;
  // At least D_2(train || deploy).
  double renyi2_shift = std::numeric_limits<double>::quiet_NaN();
  // At least J = D_2(P_WS || P_W P_S).
  double renyi2_information = std::numeric_limits<double>::quiet_NaN();
};

enum class Sides { kOne, kTwo };  // Whether the gap or its absolute value is bounded.

// R(J + 3 ln 1/delta), with ln 2 more for two sides, is exceeded with probability at most delta.
absl::StatusOr<double> Theorem8Radius(const Renyi2Setting& setting, double delta, Sides sides);

// Bounds the probability that the gap is at least `radius`.
absl::StatusOr<double> Theorem8Tail(const Renyi2Setting& setting, double radius, Sides sides);

// Maps an order above 1 to an upper bound on a Renyi divergence of that order, or to infinity.
using RenyiCurve = std::function<double(double order)>;

// D_order(train || deploy) for two laws on the same finite set.
absl::StatusOr<RenyiCurve> RenyiCurveOf(std::span<const double> train,
                                        std::span<const double> deploy);

struct RadiusAtOrders {
  double value = 0;
  double shift_order = 0;
  double information_order = 0;
};

// The one-sided radius at the best orders found for the two divergences; every pair of orders is
// valid. Each curve is called about 110 times.
absl::StatusOr<RadiusAtOrders> Theorem8BestOrders(double sigma2, int64_t rows,
                                                  const RenyiCurve& shift,
                                                  const RenyiCurve& information, double delta);

}  // namespace shiftcert::bounds
