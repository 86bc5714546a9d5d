#include "shiftcert/hooks/tap.h"

#include "hooks/toy_problem.h"
#include "shiftcert/estimators/estimate.h"

namespace shiftcert::test {
namespace {

TEST(Tap, PassesTrainingAndInferenceRowsToTheEstimators) {
  torch::manual_seed(1);
  Tap training = Must(Tap::Create(4000));
  Tap serving = Must(Tap::Create(4000));
  for (int batch = 0; batch < 50; ++batch) {
    Must(training.Record(torch::randn({200, 2}).requires_grad_() * 1));
    const c10::InferenceMode inference;
    Must(serving.Record((torch::randn({200, 2}) + 0.5).to(torch::kHalf)));
  }
  const KlTrainDeploy kl =
      Must(estimators::EstimateKlTrainDeploy(Must(training.Sample()), Must(serving.Sample())));
  EXPECT_NEAR(kl.value(), 2 * 0.5 * 0.5 / 2, 0.06);
  EXPECT_EQ(kl.evidence(), Evidence::kEstimated);
}

TEST(Tap, KeepsAUniformSampleAndLeavesTheRandomStreamAlone) {
  const torch::Tensor state = at::globalContext().defaultGenerator(at::kCPU).get_state();
  Tap tap = Must(Tap::Create(1000));
  for (const torch::Tensor& batch : torch::arange(100000).split(7000)) Must(tap.Record(batch));
  EXPECT_EQ(tap.rows_seen(), 100000);
  EXPECT_NEAR(Must(tap.Sample()).mean(), 50000, 3000);  // The standard error is 913.
  EXPECT_TRUE(torch::equal(state, at::globalContext().defaultGenerator(at::kCPU).get_state()));
  EXPECT_THAT(ErrorOf(tap.Record(torch::zeros({1, 3}))), Mentions("1 values", "got 3"));
  tap.Clear();
  EXPECT_THAT(ErrorOf(tap.Sample()), Mentions("nothing"));
}

}  // namespace
}  // namespace shiftcert::test
