#pragma once

#include <string>

namespace shiftcert::estimators {

// Which divergence D(p || q) to measure. KL and Renyi divergences are in nats.
class Divergence {
 public:
  enum class Family { kRenyi, kChiSquared, kTotalVariation };

  static constexpr Divergence Kl() { return Renyi(1); }
  // Any positive order. Order 1 is KL.
  static constexpr Divergence Renyi(double order) { return {Family::kRenyi, order}; }
  // The sum of (p - q)^2 / q.
  static constexpr Divergence ChiSquared() { return {Family::kChiSquared, 2}; }
  // Half the sum of |p - q|.
  static constexpr Divergence TotalVariation() { return {Family::kTotalVariation, 1}; }

  Family family() const { return family_; }
  double order() const { return order_; }
  std::string name() const;

  bool operator==(const Divergence&) const = default;

 private:
  constexpr Divergence(Family family, double order) : family_(family), order_(order) {}

  Family family_;
  double order_;
};

}  // namespace shiftcert::estimators
