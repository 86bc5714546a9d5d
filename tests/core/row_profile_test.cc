#include "shiftcert/core/row_profile.h"

#include <cmath>

#include "shiftcert/core/internal/checks.h"
#include "support/status.h"

namespace shiftcert::test {
namespace {

TEST(GroupRows, KeepsFewValuesExact) {
  EXPECT_EQ(GroupRows(std::vector{0.3, 0.1, 0.3}), (RowProfile{{1, 0.1}, {2, 0.3}}));
}

TEST(GroupRows, RoundsManyValuesUpByUnderOnePercent) {
  std::vector<double> values;
  for (int row = 1; row <= 50000; ++row) values.push_back(std::sqrt(row));
  const RowProfile profile = GroupRows(values);
  EXPECT_LT(profile.size(), 1100U);
  ASSERT_EQ(RowCount(profile), 50000);
  size_t row = 0;
  for (const RowGroup& group : profile) {
    EXPECT_LT(group.value, values[row] * 1.01);
    row += group.rows;
    EXPECT_GE(group.value, values[row - 1]);
  }
}

TEST(GroupRows, ANanIsKeptAndRefused) {
  const RowProfile profile = GroupRows(std::vector{0.3, std::nan(""), 0.1});
  EXPECT_THAT(ErrorOf(internal::Check("F").Profile("beta", profile).status()),
              Mentions("F: beta", "nan"));
}

}  // namespace
}  // namespace shiftcert::test
