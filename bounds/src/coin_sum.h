#pragma once

#include "shiftcert/core/row_profile.h"

namespace shiftcert::bounds {

// At least min{x : P(sum_i weight_i B_i > x) <= delta}, for independent coins B_i that show 1 with
// probability `rate`.
double CoinSumQuantile(const RowProfile& weights, double rate, double delta);

// ln E exp(slope sum_i weight_i B_i).
double CoinSumCumulant(const RowProfile& weights, double rate, double slope);

}  // namespace shiftcert::bounds
