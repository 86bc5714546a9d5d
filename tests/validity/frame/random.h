#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace shiftcert::validity {

// Draws by inverting each law, so that a seed gives the same trials with any standard library.
class Random {
 public:
  explicit Random(std::string_view seed);

  uint64_t Bits() { return engine_(); }
  // In (0, 1).
  double Uniform() { return (static_cast<double>(Bits() >> 12) + 0.5) * 0x1p-52; }
  bool Coin(double heads) { return Uniform() < heads; }
  int64_t Below(int64_t end) { return static_cast<int64_t>(Uniform() * static_cast<double>(end)); }
  double Normal();
  int64_t Binomial(int64_t rows, double rate);
  // How many of `rows` fall in each cell.
  std::vector<int64_t> Multinomial(int64_t rows, std::span<const double> shares);

 private:
  std::mt19937_64 engine_;
};

// A law on 0, 1, 2, ..., for many quick draws.
class Law {
 public:
  // The weights need not sum to 1.
  explicit Law(std::span<const double> weights);
  static Law Binomial(int64_t rows, double rate);

  int64_t Draw(Random& random) const { return Quantile(random.Uniform()); }
  // The least of so many independent draws.
  int64_t DrawLeast(Random& random, double draws) const;

 private:
  int64_t Quantile(double share) const;

  std::vector<double> running_totals_;
};

}  // namespace shiftcert::validity
