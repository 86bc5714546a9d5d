#include "reference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "support/files.h"

namespace shiftcert::test {

void ExpectReference(std::string_view quantity, int count,
                     const std::function<Json(const Json& inputs)>& compute) {
  static const Json kFile = Json::parse(Contents(SourcePath("tests/data/reference_values.json")));
  int seen = 0;
  for (const Json& item : kFile.at("cases")) {
    if (item.at("quantity").get<std::string>() != quantity) continue;
    ++seen;
    SCOPED_TRACE(item.at("id").get<std::string>());
    const Json actual = compute(item.at("inputs")).flatten();
    const Json expected = item.at("value").flatten();
    for (const auto& [path, number] : expected.items()) {
      const double value = number;
      EXPECT_NEAR(actual.at(path).get<double>(), value,
                  item.at("tolerance").get<double>() * std::max(1.0, std::abs(value)))
          << path;
    }
  }
  EXPECT_EQ(seen, count) << quantity;
}

RowProfile ProfileOf(const Json& list) {
  RowProfile profile;
  for (const Json& item : list) {
    profile.push_back(item.is_array() ? RowGroup{item[0], item[1]} : RowGroup{1, item});
  }
  return profile;
}

}  // namespace shiftcert::test
