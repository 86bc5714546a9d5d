#include <ATen/autocast_mode.h>

#include "hooks/toy_problem.h"
#include "shiftcert/hooks/compressed_run.h"
#include "shiftcert/hooks/convex_run.h"
#include "shiftcert/hooks/noisy_run.h"
#include "shiftcert/hooks/pac_bayes_run.h"
#include "shiftcert/hooks/row_gradients.h"

namespace shiftcert::test {
namespace {

using torch::Tensor;

class Autocast {
 public:
  Autocast() { c10::impl::tls_set_dispatch_key_excluded(c10::DispatchKey::AutocastCPU, false); }
  ~Autocast() {
    c10::impl::tls_set_dispatch_key_excluded(c10::DispatchKey::AutocastCPU, true);
    at::autocast::clear_cache();
  }
};

double GradientNorm(const torch::nn::Linear& layer) {
  return layer->weight.grad().to(torch::kDouble).norm().item<double>();
}

TEST(UnderAutocast, EachPosteriorDrawIsTheOneEvaluated) {
  Toy toy;
  PacBayesRun run = Must(PacBayesRun::Attach(*toy.model, toy.optimizer,
                                             {.rows = Toy::kRows,
                                              .prior_deviation = 5,
                                              .loss = kZeroOneLoss,
                                              .independent_initial_weights = true,
                                              .seed = 1}));
  const Autocast autocast;
  ASSERT_EQ(toy.model(toy.x).scalar_type(), torch::kBFloat16);
  const auto stale = [&](const Tensor& rows) {
    const Tensor fresh =
        torch::linear(toy.x.index({rows}), toy.model->weight.clone(), toy.model->bias.clone());
    return toy.Scores(rows).ne(fresh).any(1);
  };
  EXPECT_EQ(Must(run.Certify(stale, 0.05, {.draws = 20})).terms().front().value, 0);
}

TEST(UnderAutocast, TheEncodedWeightsAreTheOnesEvaluated) {
  Toy toy;
  CompressedRun run = Must(CompressedRun::Attach(*toy.model, toy.optimizer,
                                                 {.rows = Toy::kRows,
                                                  .spacing = 1e3,
                                                  .loss = kZeroOneLoss,
                                                  .independent_initial_weights = true}));
  const auto errors = [&](const Tensor& rows) { return toy.Errors(rows); };
  const auto untrained = errors(torch::arange(Toy::kRows)).to(torch::kDouble).mean().item<double>();
  toy.model->weight.data()[1][0] += 100;
  const Autocast autocast;
  ASSERT_LT(errors(torch::arange(Toy::kRows)).sum().item<int64_t>(), 50);
  Must(run.Encode());  // So coarse a grid undoes the training.
  EXPECT_NEAR(Must(run.Certify(errors, 0.05)).terms().front().value, untrained, 0.01);
}

TEST(UnderAutocast, ANoisyStepShowsInTheNextForwardPass) {
  Toy toy;
  NoisyRun run = Must(NoisyRun::Attach(*toy.model, toy.optimizer,
                                       {.rows = Toy::kRows,
                                        .batch_size = 100,
                                        .noise_multiplier = 50,
                                        .loss = kZeroOneLoss,
                                        .schedule = Schedule::kFixedBeforehand,
                                        .independent_initial_weights = true,
                                        .seed = 1}));
  const Autocast autocast;
  for (int step = 0; step < 3; ++step) Must(run.Step(toy.Losses(run.NextBatch())));
  EXPECT_TRUE(torch::equal(
      toy.model(toy.x), torch::linear(toy.x, toy.model->weight.clone(), toy.model->bias.clone())));
}

TEST(UnderAutocast, ConvexStepsAreTheSame) {
  const auto train = [](Toy& toy) {
    ConvexRun run = Must(ConvexRun::Attach(*toy.model, toy.optimizer,
                                           {.rows = Toy::kRows,
                                            .feature_norm = 1,
                                            .weight_radius = 9,
                                            .schedule = Schedule::kFixedBeforehand,
                                            .independent_initial_weights = true}));
    for (int step = 0; step < 5; ++step) Must(run.Step(torch::arange(Toy::kRows), toy.x, toy.y));
    return WeightsOf(*toy.model);
  };
  Toy plain;
  Toy cast;
  const Tensor expected = train(plain);
  const Autocast autocast;
  EXPECT_TRUE(torch::equal(train(cast), expected));
}

TEST(UnderAutocast, ClippingKeepsFloat32Precision) {
  torch::manual_seed(3);
  torch::nn::Linear layer(torch::nn::LinearOptions(3, 2).bias(false));
  RowGradients gradients = Must(RowGradients::Attach(*layer));
  const Autocast autocast;
  for (int trial = 0; trial < 20; ++trial) {
    layer->zero_grad();
    Must(gradients.Backward(layer(100 * torch::randn({1, 3})).to(torch::kFloat).sum(1), 1));
    EXPECT_LE(GradientNorm(layer), 1);
    EXPECT_GT(GradientNorm(layer), 0.9999);
  }
}

TEST(Clipping, RefusesCoarseFloat32Products) {
  Toy toy;
  RowGradients gradients = Must(RowGradients::Attach(*toy.model));
  const Tensor losses = toy.Losses(torch::arange(5));
  at::globalContext().setFloat32MatmulPrecision("medium");
  const auto result = gradients.Backward(losses, 1);
  at::globalContext().setFloat32MatmulPrecision("highest");
  EXPECT_THAT(ErrorOf(result), Mentions("'highest'"));
}

TEST(Clipping, HoldsWhenLargeTermsCancel) {
  torch::manual_seed(4);
  torch::nn::Linear layer(torch::nn::LinearOptions(32, 32).bias(false));
  RowGradients gradients = Must(RowGradients::Attach(*layer));
  for (int trial = 0; trial < 20; ++trial) {
    const Tensor pair = torch::randn({2, 1, 32});
    pair.select(2, 0).fill_(1e5);
    layer->zero_grad();
    Must(gradients.Backward((layer(pair[0]) - layer(pair[1])).sum(1), 1));
    EXPECT_LE(GradientNorm(layer), 1);
  }
}

TEST(Clipping, RefusesALayerThatSlidesAlongTheRows) {
  torch::manual_seed(5);
  torch::nn::Conv1d layer(torch::nn::Conv1dOptions(2, 3, 3).padding(1));
  RowGradients gradients = Must(RowGradients::Attach(*layer));
  const Tensor rows_last = torch::randn({5, 2, 8});
  EXPECT_THAT(ErrorOf(gradients.Backward(layer(rows_last).sin().sum(1).sum(0), 1)),
              Mentions("several rows"));
}

}  // namespace
}  // namespace shiftcert::test
