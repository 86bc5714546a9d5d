#include <gmock/gmock.h>

#include <string>

#include "shiftcert/hooks/observed_run.h"
#include "toy_problem.h"

namespace shiftcert::test {
namespace {

TEST(Checkpoint, OneWrongBitCannotGiveSpentDeltaBack) {
  constexpr double kSpent = 0.04;
  Toy toy;
  const auto attach = [&] {
    return Must(ObservedRun::Attach(*toy.model, toy.optimizer, {.loss = kZeroOneLoss}));
  };
  ObservedRun first = attach();
  Must(first.CertifyHoldout(Must(LossSummary::OfErrors(1, 100)), kSpent));
  const std::string checkpoint = toy.Checkpoint(first);
  const size_t at = checkpoint.find(reinterpret_cast<const char*>(&kSpent), 0, sizeof kSpent);
  ASSERT_NE(at, std::string::npos);
  std::string damaged = checkpoint;
  damaged[at + 7] ^= 1;  // Divides it by 65,536.

  ObservedRun second = attach();
  EXPECT_THAT(ErrorOf(toy.Resume(damaged, second)), Mentions("damaged"));
  Must(toy.Resume(checkpoint, second));
  EXPECT_EQ(second.ledger().spent(), kSpent);
}

}  // namespace
}  // namespace shiftcert::test
