#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common.h"
#include "shiftcert/estimators/views.h"

namespace shiftcert::estimators {

Check CheckFit(std::string_view function, int64_t rows, const ViewOptions& options);

// The fewest of `rows` fitting rows that a cell may hold.
int64_t LeastRows(int64_t rows, const ViewOptions& options);

// Numbers at most `max_groups` groups from 0, each with `least` rows or more unless it is alone.
std::vector<int> PoolRare(std::span<const int64_t> counts, int max_groups, int64_t least);

// Cuts values without NaN into at most `bins` of about equal size, none below `least`. Equal values
// stay together.
std::vector<double> QuantileEdges(std::vector<double> values, int bins, int64_t least);

}  // namespace shiftcert::estimators
