#pragma once

#include <span>
#include <string_view>

#include "numerics.h"

namespace shiftcert::bounds {

// Requires non-negative weights that sum to 1 within 1e-6, and returns their sum.
double CheckLaw(Check& check, std::string_view name, std::span<const double> law);

}  // namespace shiftcert::bounds
