#include "shiftcert/hooks/noisy_run.h"

#include "hooks/toy_problem.h"
#include "shiftcert/hooks/losses.h"
#include "shiftcert/monitor/noise_plan.h"

namespace shiftcert::test {
namespace {

using torch::Tensor;

NoisyOptions Options(Batches batches = Batches::kPoisson) {
  return {.rows = Toy::kRows,
          .batch_size = 100,
          .noise_multiplier = 2,
          .loss = kZeroOneLoss,
          .schedule = Schedule::kFixedBeforehand,
          .independent_initial_weights = true,
          .batches = batches,
          .seed = 5};
}

NoisyRun Attach(Toy& toy, const NoisyOptions& options = Options()) {
  return Must(NoisyRun::Attach(*toy.model, toy.optimizer, options));
}

void Train(Toy& toy, NoisyRun& run, int steps) {
  for (int step = 0; step < steps; ++step) Must(run.Step(toy.Losses(run.NextBatch())));
}

TEST(NoisyRun, LearnsAndChargesTheReferenceInformation) {
  Toy toy;
  NoisyRun run = Attach(toy);
  Train(toy, run, 100);
  // Reference case dpsgd_2: q = 0.1, z = 2, 100 steps.
  EXPECT_NEAR(Must(run.Information()).value().at(0).value, 0.138111565283936, 1e-9);
  const Certificate gap = Must(run.Certify());
  EXPECT_EQ(gap.grade(), Grade::kCertified);
  EXPECT_EQ(gap.claim().scope, Scope::kExpected);
  EXPECT_NEAR(gap.bound(), std::sqrt(0.138111565283936 / 2), 0.005);
  EXPECT_LT(Must(CountErrors(toy.model(toy.x), toy.y)).mean(), 0.08);
}

TEST(NoisyRun, ThePlannedNoiseReachesTheTargetGap) {
  Toy toy;
  NoisyOptions options = Options();
  options.noise_multiplier = Must(NoiseMultiplierFor({0.03, kZeroOneLoss, 0.1, 20}));
  NoisyRun run = Attach(toy, options);
  Train(toy, run, 20);
  EXPECT_LE(Must(run.Certify()).bound(), 0.03);
  EXPECT_GT(Must(run.Certify()).bound(), 0.0299);
}

// One step from zero with a gradient of `push` in every row of a wide layer.
Tensor OneStep(const NoisyOptions& options, double push, double rate) {
  torch::nn::Linear layer(torch::nn::LinearOptions(40000, 1).bias(false));
  torch::nn::init::zeros_(layer->weight);
  torch::optim::SGD optimizer(layer->parameters(), 1);
  NoisyRun run = Must(NoisyRun::Attach(*layer, optimizer, options));
  optimizer.param_groups()[0].options().set_lr(rate);
  Must(run.UseBatch(torch::arange(4)));
  Must(run.Step(layer(torch::full({4, 40000}, push)).flatten()));
  return layer->weight.detach();
}

TEST(NoisyRun, TheMechanismIsTheOneThatIsAccounted) {
  NoisyOptions options = Options(Batches::kGiven);
  options.clip_norm = 3;
  const Tensor noise = OneStep(options, 0, 1);
  EXPECT_NEAR(noise.std().item<double>(), 2 * 3 / 100.0, 0.001);
  const auto moved = (OneStep(options, 50, 1) - noise).to(torch::kDouble).norm().item<double>();
  EXPECT_LE(moved, 4 * 3 / 100.0);
  EXPECT_GT(moved, 0.999 * 4 * 3 / 100.0);
  options.noise_multiplier = 0;
  options.inverse_temperature = 50;
  EXPECT_NEAR(OneStep(options, 0, 0.25).std().item<double>(), std::sqrt(2 * 0.25 / 50), 0.002);
}

TEST(NoisyRun, LangevinStepsAreChargedAtEachStepsLargestRate) {
  Toy toy;
  torch::optim::SGD optimizer({torch::optim::OptimizerParamGroup({toy.model->weight}),
                               torch::optim::OptimizerParamGroup({toy.model->bias})},
                              0.1);
  NoisyOptions options = Options(Batches::kGiven);
  options.noise_multiplier = 0;
  options.inverse_temperature = 400;
  NoisyRun run = Must(NoisyRun::Attach(*toy.model, optimizer, options));
  for (const double bias_rate : {0.0, 0.3}) {
    optimizer.param_groups()[1].options().set_lr(bias_rate);
    Must(run.UseBatch(torch::arange(1)));
    Must(run.Step(toy.Losses(torch::arange(1))));
  }
  // rate * inverse temperature / (4 batch^2) for each step.
  EXPECT_NEAR(Must(run.Information()).value().back().value, (0.1 + 0.3) * 400 / (4 * 100 * 100),
              1e-12);
}

TEST(NoisyRun, GivenBatchesChargeEachRowForItsOwnUses) {
  Toy toy;
  NoisyRun run = Attach(toy, Options(Batches::kGiven));
  for (const Tensor& rows : {torch::tensor({0, 1}), torch::tensor({1, 2, 2})}) {
    Must(run.UseBatch(rows));
    Must(run.Step(toy.Losses(rows)));
  }
  const RowProfile information = Must(run.Information()).value();
  ASSERT_EQ(information.size(), 4U);
  EXPECT_EQ(information[0], (RowGroup{997, 0}));
  for (int i = 1; i < 4; ++i) EXPECT_NEAR(information[i].value, std::exp2(i - 1) / 8, 1e-12);
}

TEST(NoisyRun, BoundsTheInformationOfGaussianMeanEstimation) {
  // One full step gives W = mean(Z) + noise, with Z ~ N(0, 0.3^2) all but never clipped.
  Toy toy;
  NoisyOptions options = Options();
  options.rows = options.batch_size = 4;
  NoisyRun run = Attach(toy, options);
  Train(toy, run, 1);
  const double exact = std::log1p(0.09 / (3 * 0.09 + 2 * 2)) / 2;
  EXPECT_GT(Must(run.Information()).value().at(0).value, exact);
  EXPECT_NEAR(Must(run.Information()).value().at(0).value, 1 / 8.0, 1e-12);
}

TEST(NoisyRun, TheSamplerTakesEachRowIndependently) {
  Toy toy;
  NoisyOptions options = Options();
  options.rows = 3;
  options.batch_size = 1;
  NoisyRun run = Attach(toy, options);
  std::array<int, 8> subsets{};
  for (int step = 0; step < 2700; ++step) {
    const Tensor rows = run.NextBatch();
    ASSERT_TRUE(torch::equal(rows, run.NextBatch()));
    ++subsets.at(torch::exp2(rows).sum().item<int>());
    Must(rows.numel() == 0 ? run.Step() : run.Step(toy.Losses(rows)));
  }
  const std::array<double, 8> expected = {800, 400, 400, 200, 400, 200, 200, 100};
  for (size_t i = 0; i < 8; ++i) EXPECT_NEAR(subsets[i], expected[i], 4 * std::sqrt(expected[i]));
  EXPECT_EQ(run.steps(), 2700);
}

TEST(NoisyRun, SeveralPassesAndLossScalingMakeTheSameStep) {
  Toy whole;
  NoisyRun whole_run = Attach(whole);
  Train(whole, whole_run, 1);
  Toy split;
  NoisyOptions options = Options();
  options.loss_scale = 1024;
  NoisyRun split_run = Attach(split, options);
  for (const Tensor& part : split_run.NextBatch().split(30))
    Must(split_run.Accumulate(split.Losses(part)));
  Must(split_run.Step());
  EXPECT_TRUE(torch::allclose(WeightsOf(*whole.model), WeightsOf(*split.model)));
  EXPECT_EQ(Must(whole_run.Certify()), Must(split_run.Certify()));
}

TEST(NoisyRun, ANanLossIsReportedAndCountedAndTrainingGoesOn) {
  Toy toy;
  NoisyRun run = Attach(toy);
  const Tensor rows = run.NextBatch();
  const Tensor saved = toy.x.clone();
  toy.x.index_fill_(0, rows.slice(0, 0, 2), NAN);
  EXPECT_THAT(ErrorOf(run.Step(toy.Losses(rows))), Mentions("2 rows", "NaN"));
  toy.x = saved;
  Train(toy, run, 1);
  EXPECT_TRUE(WeightsOf(*toy.model).isfinite().all().item<bool>());
  const Certificate gap = Must(run.Certify());
  EXPECT_EQ(gap.grade(), Grade::kCertified);
  EXPECT_THAT(gap.assumptions(),
              ::testing::Contains(::testing::Field(&Assumption::text, Mentions("In 2 cases"))));
}

TEST(NoisyRun, OtherPathsFromDataToWeightsMakeAnEstimate) {
  Toy toy;
  NoisyRun run = Attach(toy);
  toy.Losses(torch::arange(10)).mean().backward();
  toy.optimizer.step();
  Train(toy, run, 2);
  EXPECT_EQ(Must(run.Certify()).grade(), Grade::kEstimate);
  NoisyOptions options = Options();
  options.schedule = Schedule::kDependsOnData;
  toy.model->zero_grad(/*set_to_none=*/true);
  EXPECT_EQ(Must(Attach(toy, options).Information()).evidence(), Evidence::kEstimated);
}

TEST(NoisyRun, ShuffledBatchesDeclaredAsPoissonAreRefused) {
  Toy toy;
  NoisyRun run = Attach(toy);
  const Tensor shuffled = torch::randperm(Toy::kRows).slice(0, 0, 50);
  EXPECT_THAT(ErrorOf(run.UseBatch(shuffled)), Mentions("not Poisson", "kGiven"));
  EXPECT_THAT(ErrorOf(run.Step(toy.Losses(shuffled))), Mentions("NextBatch"));
  run.NextBatch();
  EXPECT_THAT(ErrorOf(run.Step(toy.Losses(shuffled))), Mentions("50 losses"));
  EXPECT_EQ(run.steps(), 0);
}

TEST(NoisyRun, EarlierTrainingIsRefused) {
  Toy toy;
  torch::optim::Adam adam(toy.model->parameters());
  toy.Losses(torch::arange(10)).mean().backward();
  adam.step();
  EXPECT_THAT(ErrorOf(NoisyRun::Attach(*toy.model, adam, Options())),
              Mentions("remembers earlier gradients", "trained already"));
}

TEST(NoisyRun, ALayerWithNoRuleNeedsADeclaration) {
  // Without batch_first, this LSTM runs along the batch, and no probe can see inside it.
  for (const bool declared : {false, true}) {
    torch::nn::LSTM lstm(torch::nn::LSTMOptions(3, 2).batch_first(declared));
    torch::optim::SGD optimizer(lstm->parameters(), 0.1);
    NoisyOptions options = Options(Batches::kGiven);
    options.untested_layers_keep_rows_apart = declared;

    NoisyRun run = Must(NoisyRun::Attach(*lstm, optimizer, options));
    Must(run.UseBatch(torch::arange(4)));
    const absl::Status step = run.Step(std::get<0>(lstm(torch::ones({4, 5, 3}))).sum({1, 2}));
    EXPECT_THAT(ErrorOf(step), Mentions(declared ? "OK" : "_l0"));
    if (declared) EXPECT_EQ(Must(run.Certify()).grade(), Grade::kConditional);
  }
}

TEST(NoisyRun, TheNoiseIsGaussianAndFresh) {
  const Tensor normal = (OneStep(Options(Batches::kGiven), 0, 1).flatten() * 50).to(torch::kDouble);
  const Tensor uniform = std::get<0>(torch::special_ndtr(normal).sort());
  // Kolmogorov's statistic at the 0.1% level, and the correlation at the lags that a fault would
  // hit.
  EXPECT_LT((uniform - torch::arange(40000) / 40000.0).abs().max().item<double>(), 1.95 / 200);
  for (const int lag : {1, 8192, 20000}) {
    EXPECT_LT(std::abs((normal * normal.roll(lag)).mean().item<double>()), 0.025);
  }
  Toy toy;
  NoisyRun run = Attach(toy, Options(Batches::kGiven));
  std::vector<Tensor> noise;
  for (int step = 0; step < 2; ++step) {
    Must(run.UseBatch(torch::arange(0)));
    Must(run.Step());
    for (const Tensor& parameter : toy.model->parameters())
      noise.push_back(parameter.grad().flatten());
  }
  EXPECT_EQ(std::get<0>(torch::_unique(torch::cat(noise))).numel(), 20);
}

TEST(NoisyRun, AttachListsEveryUnmetCondition) {
  Toy toy;
  torch::nn::Sequential model(torch::nn::Linear(2, 2), torch::nn::BatchNorm1d(2));
  EXPECT_THAT(
      ErrorOf(NoisyRun::Attach(*model, toy.optimizer, {.rows = 10, .batch_size = 5, .delta = 2})),
      Mentions("noise_multiplier", "loss must", "delta must", "schedule",
               "independent_initial_weights", "Layer '1'", "outside the module"));
}

TEST(NoisyRun, ResumingGivesTheUnbrokenRunAndSpentDeltaStaysSpent) {
  Toy first;
  NoisyRun unbroken = Attach(first);
  Train(first, unbroken, 5);
  Must(unbroken.CertifyHoldout(Must(LossSummary::OfErrors(1, 100)), 0.04));
  const std::string checkpoint = first.Checkpoint(unbroken);
  Train(first, unbroken, 5);

  Toy second;
  NoisyRun resumed = Attach(second);
  EXPECT_THAT(ErrorOf(second.Resume(checkpoint, resumed, /*with_weights=*/false)),
              Mentions("load the module"));
  EXPECT_EQ(resumed.steps(), 0);
  EXPECT_EQ(resumed.ledger().spent(), 0);
  Must(second.Resume(checkpoint, resumed));
  Train(second, resumed, 5);
  EXPECT_TRUE(torch::equal(WeightsOf(*first.model), WeightsOf(*second.model)));
  EXPECT_EQ(Must(resumed.Certify()), Must(unbroken.Certify()));
  EXPECT_THAT(ErrorOf(resumed.CertifyHoldout(Must(LossSummary::OfErrors(1, 100)), 0.04)),
              Mentions("remains"));

  EXPECT_THAT(ErrorOf(second.Resume(checkpoint, resumed)), Mentions("has begun"));
  second.model->zero_grad(/*set_to_none=*/true);
  NoisyRun other = Attach(second, Options(Batches::kGiven));
  EXPECT_THAT(ErrorOf(second.Resume(checkpoint, other)), Mentions("'batches'"));
}

}  // namespace
}  // namespace shiftcert::test
