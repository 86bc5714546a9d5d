#pragma once

#include <cstdint>
#include <span>

// What is true of the populations, from plain formulas that share nothing with the library.
namespace shiftcert::validity {

// The highest risk at which `rows` rows still show at most `errors` errors with probability
// `chance`, raised by a hair. An exact bound at that delta fails there as often as it may.
double EdgeRisk(int64_t errors, int64_t rows, double chance);

// The fewest errors among `rows` rows for which `drawn` of them, taken without replacement, show at
// most `errors` with probability `chance` or less.
int64_t EdgeErrors(int64_t errors, int64_t drawn, int64_t rows, double chance);

double CoinKl(double p, double q);
// D(p || q). Order 1 is KL.
double Renyi(double order, std::span<const double> p, std::span<const double> q);
double CoinRenyi2(double p, double q);
double NormalBelow(double x);

}  // namespace shiftcert::validity
