#include "shiftcert/core/delta_ledger.h"

#include <cmath>
#include <type_traits>

#include "support/status.h"

namespace shiftcert::test {
namespace {

static_assert(!std::is_copy_constructible_v<DeltaLedger>);

TEST(DeltaLedger, RefusesADeltaOutsideTheOpenUnitInterval) {
  DeltaLedger ledger = Must(DeltaLedger::Create(0.05));
  for (const double delta : {0.0, 1.0, -0.1, std::nan("")}) {
    EXPECT_THAT(ErrorOf(DeltaLedger::Create(delta)), Mentions("delta must lie in (0, 1)"));
    EXPECT_THAT(ErrorOf(ledger.Spend(delta, "look")), Mentions("look", "(0, 1)"));
  }
  EXPECT_EQ(ledger.spent(), 0);
}

TEST(DeltaLedger, GivesEqualSharesAndThenNoMore) {
  DeltaLedger ledger = Must(DeltaLedger::Create(0.05));
  for (int look = 0; look < 7; ++look) Must(ledger.Spend(0.05 / 7, "look"));
  EXPECT_THAT(ErrorOf(ledger.Spend(1e-9, "late look")), Mentions("late look", "remains"));
  ASSERT_EQ(ledger.charges().size(), 1U);
  EXPECT_NEAR(ledger.charges()[0].delta, 0.05, 1e-15);
}

TEST(DeltaLedger, AMovedLedgerLeavesNothingBehind) {
  DeltaLedger first = Must(DeltaLedger::Create(0.05));
  const DeltaLedger second = std::move(first);
  EXPECT_EQ(second.remaining(), 0.05);
  EXPECT_FALSE(first.Spend(0.01, "look").ok());  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace shiftcert::test
