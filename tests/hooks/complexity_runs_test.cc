#include "hooks/toy_problem.h"
#include "shiftcert/hooks/compressed_run.h"
#include "shiftcert/hooks/losses.h"
#include "shiftcert/hooks/pac_bayes_run.h"
#include "shiftcert/monitor/certify.h"

namespace shiftcert::test {
namespace {

using torch::Tensor;

double InputOf(const Certificate& certificate, std::string_view name) {
  return std::get<double>(std::ranges::find(certificate.inputs(), name, &Input::name)->value);
}

PacBayesRun AttachPosterior(Toy& toy, int64_t prior_rows) {
  return Must(PacBayesRun::Attach(*toy.model, toy.optimizer,
                                  {.rows = Toy::kRows,
                                   .prior_rows = prior_rows,
                                   .prior_deviation = 0.5,
                                   .loss = kZeroOneLoss,
                                   .independent_initial_weights = true,
                                   .seed = 6}));
}

void Train(Toy& toy, PacBayesRun& run, int64_t rows, int steps) {
  for (int step = 0; step < steps; ++step)
    Must(run.Step(torch::arange(rows), toy.Losses(torch::arange(rows)).mean()));
}

absl::StatusOr<Certificate> Certify(Toy& toy, PacBayesRun& run) {
  return run.Certify([&](const Tensor& rows) { return toy.Errors(rows); }, 0.05, {500, 16});
}

TEST(PacBayesRun, BoundsTheRiskOfTheRandomisedPredictorOnFreshRows) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 0);
  Train(toy, run, Toy::kRows, 150);
  const Certificate certificate = Must(Certify(toy, run));
  EXPECT_EQ(certificate.grade(), Grade::kCertified);
  EXPECT_EQ(certificate.claim().subject, Subject::kRandomisedPredictor);
  EXPECT_DOUBLE_EQ(certificate.delta(), 0.05);
  double risk = 0;
  for (int draw = 0; draw < 200; ++draw) {
    Must(run.DrawWeights());
    const Tensor fresh = torch::nn::functional::normalize(torch::randn({200, 4}));
    risk +=
        Must(CountErrors(toy.model(fresh), fresh.select(1, 0).gt(0).to(torch::kLong))).mean() / 200;
  }
  EXPECT_GT(certificate.bound(), risk);
  EXPECT_LT(certificate.bound(), 0.3);
}

TEST(PacBayesRun, TheKlOfAFittedPosteriorHasItsClosedForm) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 0);
  toy.model->weight.data() += 1;
  EXPECT_NEAR(InputOf(Must(Certify(toy, run)), "kl_posterior_prior"), 8 / (2 * 0.25), 1e-5);
}

TEST(PacBayesRun, APriorTrainedOnCountedRowsIsRefused) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 400);
  const Tensor before = WeightsOf(*toy.model);
  EXPECT_THAT(ErrorOf(run.Step(torch::arange(401), toy.Losses(torch::arange(401)).mean())),
              Mentions("prior", "got 400"));
  EXPECT_TRUE(torch::equal(WeightsOf(*toy.model), before));
  EXPECT_THAT(ErrorOf(Certify(toy, run)), Mentions("FixPrior"));
  toy.Losses(torch::arange(Toy::kRows)).mean().backward();
  toy.optimizer.step();
  Must(run.FixPrior());
  EXPECT_EQ(Must(Certify(toy, run)).grade(), Grade::kEstimate);
}

TEST(PacBayesRun, AParameterUnfrozenLaterCannotLearnForFree) {
  Toy toy;
  toy.model->weight.requires_grad_(false);
  PacBayesRun run = AttachPosterior(toy, 400);
  toy.model->weight.requires_grad_(true);
  Must(run.FixPrior());
  toy.Losses(torch::arange(Toy::kRows)).mean().backward();
  toy.optimizer.step();
  EXPECT_EQ(Must(Certify(toy, run)).grade(), Grade::kEstimate);
}

TEST(PacBayesRun, CountsOnlyTheOtherRowsAndResumes) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 400);
  Train(toy, run, 400, 20);
  Must(run.FixPrior());
  Train(toy, run, Toy::kRows, 5);
  Toy other;
  PacBayesRun resumed = AttachPosterior(other, 400);
  Must(other.Resume(toy.Checkpoint(run), resumed));
  Train(toy, run, Toy::kRows, 5);
  Train(other, resumed, Toy::kRows, 5);
  toy.x.slice(0, 0, 400).neg_();  // The prior's rows must have no bearing on the certificate.
  const Certificate certificate = Must(Certify(toy, run));
  EXPECT_EQ(certificate, Must(Certify(other, resumed)));
  EXPECT_EQ(InputOf(certificate, "rows"), 600);
  EXPECT_EQ(certificate.grade(), Grade::kCertified);
}

TEST(PacBayesRun, ALossOutsideItsRangeCostsNoDelta) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 0);
  EXPECT_THAT(ErrorOf(run.Certify([](const Tensor& rows) { return rows + 2; }, 0.05)),
              Mentions("declared range [0, 1]"));
  EXPECT_EQ(run.ledger().spent(), 0);
}

TEST(CompressedRun, TheCodeDecodesToTheCertifiedWeights) {
  for (const int64_t dimensions : {0, 8}) {
    const CompressedOptions options{.rows = Toy::kRows,
                                    .spacing = 0.5,
                                    .loss = kZeroOneLoss,
                                    .independent_initial_weights = true,
                                    .dimensions = dimensions};
    Toy toy;
    CompressedRun run = Must(CompressedRun::Attach(*toy.model, toy.optimizer, options));
    for (int step = 0; step < 150; ++step)
      Must(run.Step(toy.Losses(torch::arange(Toy::kRows)).mean()));
    EXPECT_THAT(ErrorOf(run.Information()), Mentions("Encode"));
    const std::string code = Must(run.Encode());
    Toy other;
    Must(Must(CompressedRun::Attach(*other.model, other.optimizer, options)).Decode(code));
    EXPECT_TRUE(torch::equal(WeightsOf(*toy.model), WeightsOf(*other.model)));

    const RowLosses training = [&](const Tensor& rows) { return toy.Errors(rows); };
    const Certificate risk = Must(run.Certify(training, 0.02));
    EXPECT_EQ(risk.grade(), Grade::kCertified);
    EXPECT_EQ(InputOf(risk, "code_bits"), 8 * code.size());
    EXPECT_EQ(InputOf(risk, "loss_sum"), Must(CountErrors(toy.model(toy.x), toy.y)).sum());
    EXPECT_LT(risk.bound(), 0.4);
    const double grid = (dimensions == 0 ? 10 : 8) * std::log(15);
    EXPECT_NEAR(Must(run.Information()).value(), grid, 1e-9);
    const Certificate gap =
        Must(CertifyGap(Must(run.Renyi2()), Toy::kRows, kZeroOneLoss, {}, run.ledger(), 0.02));
    EXPECT_NEAR(gap.bound(), std::sqrt((grid + 3 * std::log(50)) / 2000), 1e-9);

    toy.model->bias.data() += 0.01;
    EXPECT_THAT(ErrorOf(run.Certify(training, 0.01)), Mentions("Encode"));
  }
}

TEST(PacBayesRun, ARetryMeetsTheSameBadLoss) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 0);
  const auto sometimes_too_large = [](const Tensor& rows) { return 2 * rows.lt(Toy::kRows / 4); };
  const auto certifies = [&] { return run.Certify(sometimes_too_large, 1e-4, {2, 1}).ok(); };
  for (int look = 0; look < 50 && certifies();) ++look;
  for (int retry = 0; retry < 20; ++retry) EXPECT_FALSE(certifies());
}

TEST(ComplexityRuns, NeedTheWordThatTheInitialWeightsOweNothingToTheRows) {
  Toy toy;
  EXPECT_THAT(ErrorOf(PacBayesRun::Attach(*toy.model, toy.optimizer,
                                          {.rows = 9, .prior_deviation = 1, .loss = kZeroOneLoss})),
              Mentions("independent_initial_weights", "held-out"));
  EXPECT_THAT(ErrorOf(CompressedRun::Attach(*toy.model, toy.optimizer,
                                            {.rows = 9, .spacing = 1, .loss = kZeroOneLoss})),
              Mentions("independent_initial_weights"));
}

TEST(PacBayesRun, NoticesASparseChangeToAFrozenTensor) {
  Toy toy;
  const Tensor table = toy.model->register_buffer("table", torch::zeros({100000}));
  PacBayesRun run = AttachPosterior(toy, 0);
  table[1] = 1;
  toy.Checkpoint(run);
  table[1] = 0;  // What was seen is not forgotten.
  EXPECT_EQ(Must(Certify(toy, run)).grade(), Grade::kEstimate);
}

TEST(PacBayesRun, NoticesAParameterThatJoinsTheModuleLater) {
  Toy toy;
  PacBayesRun run = AttachPosterior(toy, 0);
  toy.model->register_parameter("adapter", torch::zeros({2}));
  EXPECT_EQ(Must(Certify(toy, run)).grade(), Grade::kEstimate);
}

TEST(CompressedRun, NoticesABufferThatLearnsWhileTheLossIsMeasured) {
  Toy toy;
  const Tensor scale = toy.model->register_buffer("scale", torch::ones({1}));
  CompressedRun run = Must(CompressedRun::Attach(*toy.model, toy.optimizer,
                                                 {.rows = Toy::kRows,
                                                  .spacing = 1,
                                                  .loss = kZeroOneLoss,
                                                  .independent_initial_weights = true}));
  Must(run.Encode());
  const RowLosses calibrating = [&](const Tensor& rows) {
    scale.add_(1);
    return toy.Errors(rows);
  };
  EXPECT_EQ(Must(run.Certify(calibrating, 0.05)).grade(), Grade::kEstimate);
}

}  // namespace
}  // namespace shiftcert::test
