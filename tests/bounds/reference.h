#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

#include "shiftcert/core/row_profile.h"

namespace shiftcert::test {

using Json = nlohmann::json;

// Compares compute(inputs) with every number of each case of `quantity` in
// tests/data/reference_values.json, at the case's own tolerance, and expects `count` such cases.
void ExpectReference(std::string_view quantity, int count,
                     const std::function<Json(const Json& inputs)>& compute);

// From a list of values, or of [rows, value] pairs.
RowProfile ProfileOf(const Json& list);

}  // namespace shiftcert::test
