#include "shiftcert/critics/critic.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/torch.h>

#include <cmath>

#include "support/status.h"

namespace shiftcert::critics {
namespace {

using test::ErrorOf;
using test::Mentions;
using test::Must;

class CriticTest : public testing::Test {
 protected:
  CriticTest() {
    torch::set_num_threads(1);
    torch::manual_seed(1);
  }
};

TEST_F(CriticTest, EachObjectiveComesCloseToTheInformationOfANormalLaw) {
  const torch::Tensor x = torch::randn({6000, 2});
  const torch::Tensor y = 0.7 * x + std::sqrt(0.51) * torch::randn({6000, 2});
  const double truth = -std::log(0.51);
  for (const Objective objective : {Objective::kInfoNce, Objective::kNwj, Objective::kSmile}) {
    const InformationLowerBound bound = Must(EstimateLowerBound(x, y, {.objective = objective}));
    EXPECT_GT(bound.value, truth - 0.12) << bound.method;
    EXPECT_LT(bound.value, truth + 3 * bound.standard_error) << bound.method;
    EXPECT_THAT(bound.method, Mentions("lower bound"));
  }
}

TEST_F(CriticTest, MemorisingTheTrainingRowsEarnsNothing) {
  EXPECT_LT(Must(EstimateLowerBound(torch::randn({400, 20}), torch::randn({400, 20}))).value, 0.05);
}

TEST_F(CriticTest, InfoNceStopsAtItsCeiling) {
  const torch::Tensor x = torch::randn({1600, 3});
  const InformationLowerBound bound =
      Must(EstimateLowerBound(x, x, {.batch = 16, .max_steps = 200}));
  EXPECT_DOUBLE_EQ(bound.ceiling, std::log(16));
  EXPECT_LE(bound.value, bound.ceiling);
  EXPECT_GT(bound.value, 0.9 * bound.ceiling);
}

TEST_F(CriticTest, LeavesTheCallerAloneAndRepeatsForASeed) {
  const torch::Tensor x = torch::randn({200, 2, 2}).to(torch::kBFloat16).requires_grad_();
  const torch::Tensor y = torch::randint(3, {200});
  torch::manual_seed(2);
  const double first = Must(EstimateLowerBound(x, y, {.max_steps = 10})).value;
  const double next_draw = torch::rand({}).item<double>();
  torch::manual_seed(2);
  EXPECT_EQ(torch::rand({}).item<double>(), next_draw);
  EXPECT_FALSE(x.grad().defined());
  const c10::InferenceMode evaluating;
  EXPECT_EQ(Must(EstimateLowerBound(x.clone(), y.clone(), {.max_steps = 10})).value, first);
}

TEST_F(CriticTest, RefusesBadInputByName) {
  const torch::Tensor x = torch::randn({100, 2});
  EXPECT_THAT(ErrorOf(EstimateLowerBound(x, {}, {.batch = 1})), Mentions("as many rows", "batch"));
  EXPECT_THAT(ErrorOf(EstimateLowerBound(x, x.log())), Mentions("y must", "finite"));
}

}  // namespace
}  // namespace shiftcert::critics
