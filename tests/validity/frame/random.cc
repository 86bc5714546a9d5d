#include "validity/frame/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bounds/oracles.h"

namespace shiftcert::validity {

Random::Random(std::string_view seed) {
  std::seed_seq sequence(seed.begin(), seed.end());
  engine_.seed(sequence);
}

double Random::Normal() {
  const double radius = std::sqrt(-2 * std::log(Uniform()));
  return radius * std::cos(2 * std::numbers::pi * Uniform());
}

// Walks outward from the mode, which takes about as many steps as the standard deviation.
int64_t Random::Binomial(int64_t rows, double rate) {
  if (rate <= 0 || rate >= 1) return rate <= 0 ? 0 : rows;
  const double odds = rate / (1 - rate);
  const auto mode = std::min(rows, static_cast<int64_t>((rows + 1) * rate));
  auto mass_below = static_cast<double>(test::BinomialMass(mode, rows, rate));
  double mass_above = mass_below;
  double left = Uniform() - mass_below;
  for (int64_t step = 1; left > 0 && mass_below + mass_above > 1e-20; ++step) {
    mass_below *= std::max(0.0, mode - step + 1.0) / (rows - mode + step) / odds;
    if (left <= mass_below) return mode - step;
    mass_above *= std::max(0.0, rows - mode - step + 1.0) / (mode + step) * odds;
    left -= mass_below + mass_above;
    if (left <= 0) return mode + step;
  }
  return mode;
}

std::vector<int64_t> Random::Multinomial(int64_t rows, std::span<const double> shares) {
  std::vector<double> so_far(shares.size());
  std::partial_sum(shares.begin(), shares.end(), so_far.begin());
  std::vector<int64_t> counts(shares.size());
  for (size_t cell = shares.size(); cell-- > 0 && rows > 0;) {
    counts[cell] = Binomial(rows, shares[cell] / so_far[cell]);
    rows -= counts[cell];
  }
  return counts;
}

Law::Law(std::span<const double> weights) : running_totals_(weights.size()) {
  std::partial_sum(weights.begin(), weights.end(), running_totals_.begin());
}

Law Law::Binomial(int64_t rows, double rate) {
  std::vector<double> masses(rows + 1);
  for (int64_t count = 0; count <= rows; ++count) {
    masses[count] = static_cast<double>(test::BinomialMass(count, rows, rate));
  }
  return Law(masses);
}

int64_t Law::DrawLeast(Random& random, double draws) const {
  return Quantile(-std::expm1(std::log(random.Uniform()) / draws));
}

int64_t Law::Quantile(double share) const {
  return std::ranges::lower_bound(running_totals_, share * running_totals_.back()) -
         running_totals_.begin();
}

}  // namespace shiftcert::validity
