#include "shiftcert/hooks/convex_run.h"

#include "hooks/toy_problem.h"

namespace shiftcert::test {
namespace {

using torch::Tensor;

const ConvexOptions kOptions{.rows = Toy::kRows,
                             .feature_norm = 1,
                             .weight_radius = 3,
                             .schedule = Schedule::kFixedBeforehand,
                             .independent_initial_weights = true};

ConvexRun Attach(Toy& toy, double weight_decay, const ConvexOptions& options = kOptions) {
  static_cast<torch::optim::SGDOptions&>(toy.optimizer.param_groups()[0].options())
      .weight_decay(weight_decay);
  return Must(ConvexRun::Attach(*toy.model, toy.optimizer, options));
}

absl::Status Step(Toy& toy, ConvexRun& run, const Tensor& rows) {
  return run.Step(rows, toy.x.index_select(0, rows), toy.y.index_select(0, rows));
}

TEST(ConvexRun, StabilityFollowsTheLiveRatesAndBatches) {
  Toy toy;
  ConvexRun run = Attach(toy, 0.1);
  Must(Step(toy, run, torch::tensor({0, 1})));
  toy.SetRate(0.2);
  Must(Step(toy, run, torch::tensor({1, 2, 3, 4})));
  const RowProfile beta = Must(run.Stability()).value();
  const double unit = 2 * 4;  // 2 L^2, where L^2 = 2 (1 + 1) with the bias.
  const double first = unit * 0.5 / 2 * (1 - 0.2 * 0.1);
  const double second = unit * 0.2 / 4;
  ASSERT_EQ(beta.size(), 4U);
  EXPECT_EQ(beta[0], (RowGroup{995, 0}));
  EXPECT_NEAR(beta[1].value, second, 1e-4);
  EXPECT_NEAR(beta[2].value, first, 1e-4);
  EXPECT_NEAR(beta[3].value, first + second, 1e-4);
  EXPECT_EQ(Must(run.Stability()).evidence(), Evidence::kProved);
}

TEST(ConvexRun, TwinRunsNeverExceedTheProvedStability) {
  for (const double weight_decay : {0.0, 0.2}) {
    double beta = 0;
    const auto losses = [&](bool flipped) {
      Toy toy;
      if (flipped) toy.y[0] = 1 - toy.y[0];
      ConvexRun run = Attach(toy, weight_decay);
      toy.SetRate(0.05);
      for (int step = 0; step < 12; ++step)
        Must(Step(toy, run, torch::arange(10) + 10 * (step % 3)));
      beta = Must(run.Stability()).value().at(1).value;  // Row 0 is in the earliest batch.
      return torch::cat({RowCrossEntropy(toy.model(toy.x), torch::zeros_like(toy.y)),
                         RowCrossEntropy(toy.model(toy.x), torch::ones_like(toy.y))});
    };
    const auto moved = (losses(true) - losses(false)).abs().max().item<double>();
    EXPECT_LE(moved, beta);
    EXPECT_GT(moved, beta / 8);
  }
}

TEST(ConvexRun, TheBaseExcessCoversTheTruthForSquaredError) {
  // With the feature 1 and targets of mean 0.5, the excess risk is (w - 0.5)^2 / 2.
  torch::manual_seed(4);
  torch::nn::Linear head(torch::nn::LinearOptions(1, 1).bias(false));
  torch::optim::SGD optimizer(head->parameters(), torch::optim::SGDOptions(0.5).weight_decay(0.3));
  ConvexRun run = Must(ConvexRun::Attach(
      *head, optimizer,
      {4000, 1, 0.5, Schedule::kFixedBeforehand, true, ConvexObjective::kSquaredError, 1}));
  const Tensor targets = torch::rand({4000});
  for (int step = 0; step < 60; ++step)
    Must(run.Step(torch::arange(4000), torch::ones({4000, 1}), targets));
  const BaseExcessRisk base = Must(run.BaseExcess(0.05));
  EXPECT_GT(base.value(), std::pow(head->weight.item<double>() - 0.5, 2) / 2);
  EXPECT_LT(base.value(), run.loss_range().width() / 2);
  EXPECT_EQ(base.evidence(), Evidence::kConfident);
}

TEST(ConvexRun, CertifiesARangeOfMisspecificationForOneDeltaAndResumes) {
  const std::array amounts = {Misspecification::Declared(0, "none"),
                              Misspecification::Declared(0.5, "much")};
  Toy toy;
  ConvexRun run = Attach(toy, 0.5);
  for (int step = 0; step < 30; ++step) Must(Step(toy, run, torch::arange(Toy::kRows)));
  EXPECT_LE(WeightsOf(*toy.model).norm().item<double>(), 3.0001);
  Toy other;
  ConvexRun resumed = Attach(other, 0.5);
  Must(other.Resume(toy.Checkpoint(run), resumed));
  const std::vector<Certificate> certificates = Must(run.Certify(amounts, 0.05));
  EXPECT_EQ(certificates, Must(resumed.Certify(amounts, 0.05)));
  EXPECT_EQ(certificates[0].grade(), Grade::kConditional);
  EXPECT_DOUBLE_EQ(certificates[0].delta(), 0.05);
  EXPECT_FALSE(certificates[0].vacuous());
  EXPECT_TRUE(certificates[1].vacuous());
}

TEST(ConvexRun, RefusesWhatBreaksTheProof) {
  Toy toy;
  torch::optim::SGD momentum(toy.model->parameters(), torch::optim::SGDOptions(0.1).momentum(0.9));
  EXPECT_THAT(ErrorOf(ConvexRun::Attach(*toy.model, momentum, {.rows = 5})),
              Mentions("momentum", "feature_norm", "weight_radius", "schedule",
                       "independent_initial_weights"));
  torch::optim::Adam adam(toy.model->parameters());
  EXPECT_THAT(ErrorOf(ConvexRun::Attach(*toy.model, adam, kOptions)), Mentions("plain SGD"));

  ConvexRun run = Attach(toy, 0);
  toy.SetRate(2.5);
  EXPECT_THAT(ErrorOf(Step(toy, run, torch::arange(5))), Mentions("learning rate", "2.5"));
  EXPECT_EQ(Must(run.Stability()).evidence(), Evidence::kProved);
  toy.x *= 2;
  EXPECT_THAT(ErrorOf(Step(toy, run, torch::arange(5))), Mentions("features", "norm of at most 1"));
  EXPECT_EQ(Must(run.Stability()).evidence(), Evidence::kEstimated);
}

TEST(ConvexRun, ARowBeyondTheNormTakesBackTheExportedBound) {
  Toy toy;
  ConvexRun run = Attach(toy, 0.5);
  for (int step = 0; step < 30; ++step) Must(Step(toy, run, torch::arange(Toy::kRows)));
  const std::vector amounts{Misspecification::Declared(0, "none")};
  const Certificate certificate = Must(run.Certify(amounts, 0.05)).front();
  EXPECT_THAT(certificate.assumptions(),
              ::testing::Contains(::testing::Field(
                  &Assumption::text, Mentions("cross-entropy", "weights of norm at most 3"))));
  const auto exported = [&] {
    const Snapshot snapshot = run.metrics()();
    return std::ranges::find(snapshot.readings, "shiftcert_excess_risk_upper_bound", &Reading::name)
        ->value;
  };
  EXPECT_EQ(exported(), certificate.bound());
  EXPECT_FALSE(run.Step(torch::arange(Toy::kRows), 2 * toy.x, toy.y).ok());
  EXPECT_EQ(exported(), run.loss_range().width());
}

}  // namespace
}  // namespace shiftcert::test
