#include <torch/torch.h>

#include <cmath>
#include <iostream>
#include <numbers>

#include "fashion_mnist/features.h"
#include "fashion_mnist/or_throw.h"
#include "routes.h"
#include "shiftcert/hooks/compressed_run.h"
#include "shiftcert/hooks/losses.h"
#include "shiftcert/hooks/pac_bayes_run.h"

namespace training {
namespace {

namespace nn = torch::nn;
using fashion_mnist::OrThrow;
using fashion_mnist::Rows;
using shiftcert::PacBayesRun;
using torch::Tensor;

struct Epochs {
  int count;
  int64_t batch_size;
  double peak_rate;
};

// Shuffled passes over rows [0, rows), with a short warm-up and then a cosine decay.
template <class Step>
void Train(torch::optim::Optimizer& optimizer, int64_t rows, const Epochs& epochs, Step step) {
  double seen = 0;
  for (int epoch = 0; epoch < epochs.count; ++epoch) {
    for (const Tensor& batch : torch::randperm(rows).split(epochs.batch_size)) {
      const double done = (seen += batch.size(0)) / static_cast<double>(rows * epochs.count);
      optimizer.param_groups()[0].options().set_lr(epochs.peak_rate * std::min(1.0, done * 20) *
                                                   (1 + std::cos(std::numbers::pi * done)) / 2);
      step(batch);
    }
    std::cerr << '.';
  }
}

Tensor LossOn(nn::Sequential& model, const Rows& batch) {
  return torch::cross_entropy_loss(model->forward(batch.inputs), batch.labels);
}

Tensor ErrorsOn(nn::Sequential& model, const Rows& batch) {
  return model->forward(batch.inputs).argmax(1).ne(batch.labels);
}

Result CertifyPosterior(nn::Sequential& model, PacBayesRun& run, const fashion_mnist::DataSet& data,
                        const shiftcert::MonteCarlo& effort) {
  model->eval();
  const shiftcert::Certificate certificate = OrThrow(run.Certify(
      [&](const Tensor& rows) { return ErrorsOn(model, data.train.Pick(rows)); }, kDelta, effort));
  // Fresh weights for each row keep the test rows' errors independent.
  const torch::NoGradGuard no_grad;
  int64_t errors = 0;
  for (int64_t row = 0; row < data.test.size(); ++row) {
    OrThrow(run.DrawWeights());
    errors += ErrorsOn(model, data.test.Slice(row, row + 1)).item<int64_t>();
  }
  return {certificate, 0, OrThrow(shiftcert::LossSummary::OfErrors(errors, data.test.size()))};
}

nn::Sequential LinearHead() {
  nn::Linear head(nn::LinearOptions(fashion_mnist::kFeatures, fashion_mnist::kClasses).bias(false));
  nn::init::zeros_(head->weight);
  return nn::Sequential(head);
}

fashion_mnist::DataSet FeaturesOf(const fashion_mnist::DataSet& images) {
  return {WithFixedFeatures(images.train), WithFixedFeatures(images.test)};
}

}  // namespace

Result LearnedPriorCnn(const fashion_mnist::DataSet& images) {
  constexpr int64_t kPriorRows = 42000;
  const auto convolution = [](int64_t in, int64_t out) {
    return nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1));
  };
  nn::Sequential model(convolution(1, 24), nn::MaxPool2d(2), nn::GroupNorm(4, 24), nn::ReLU(),
                       convolution(24, 48), nn::GroupNorm(4, 48), nn::ReLU(), nn::MaxPool2d(2),
                       convolution(48, 48), nn::GroupNorm(4, 48), nn::ReLU(), nn::Flatten(),
                       nn::Dropout(0.4), nn::Linear(48 * 7 * 7, fashion_mnist::kClasses));
  // This layout makes convolution and pooling much faster on a CPU.
  for (const Tensor& weight : model->parameters()) {
    if (weight.dim() == 4) weight.set_data(weight.to(at::MemoryFormat::ChannelsLast));
  }
  torch::optim::AdamW optimizer(model->parameters(),
                                torch::optim::AdamWOptions().weight_decay(0.05));
  PacBayesRun run = OrThrow(PacBayesRun::Attach(*model, optimizer,
                                                {.rows = images.train.size(),
                                                 .prior_rows = kPriorRows,
                                                 .prior_deviation = 0.002,
                                                 .loss = shiftcert::kZeroOneLoss,
                                                 .independent_initial_weights = true,
                                                 .candidates = kCandidates,
                                                 .seed = 1}));
  Train(optimizer, kPriorRows, {12, 64, 3e-3}, [&](const Tensor& rows) {
    OrThrow(run.Step(rows, LossOn(model, images.train.Pick(rows))));
  });
  OrThrow(run.FixPrior());
  model->eval();
  static_cast<torch::optim::AdamWOptions&>(optimizer.param_groups()[0].options()).weight_decay(0);
  Train(optimizer, images.train.size() - kPriorRows, {2, 250, 2e-5}, [&](const Tensor& rows) {
    OrThrow(run.Step(rows + kPriorRows, LossOn(model, images.train.Pick(rows + kPriorRows))));
  });
  return CertifyPosterior(model, run, images, {10000, 24});
}

Result DataFreePriorHead(const fashion_mnist::DataSet& images) {
  const fashion_mnist::DataSet data = FeaturesOf(images);
  nn::Sequential model = LinearHead();
  torch::optim::Adam optimizer(model->parameters());
  PacBayesRun run = OrThrow(PacBayesRun::Attach(*model, optimizer,
                                                {.rows = data.train.size(),
                                                 .prior_deviation = 1.5,
                                                 .loss = shiftcert::kZeroOneLoss,
                                                 .independent_initial_weights = true,
                                                 .kl_weight = 5,
                                                 .deviation_rate = 0.002,
                                                 .candidates = kCandidates,
                                                 .seed = 1}));
  Train(optimizer, data.train.size(), {30, 250, 0.1},
        [&](const Tensor& rows) { OrThrow(run.Step(rows, LossOn(model, data.train.Pick(rows)))); });
  return CertifyPosterior(model, run, data, {20000, 64});
}

Result CompressedHead(const fashion_mnist::DataSet& images) {
  const fashion_mnist::DataSet data = FeaturesOf(images);
  nn::Sequential model = LinearHead();
  torch::optim::Adam optimizer(model->parameters());
  shiftcert::CompressedRun run =
      OrThrow(shiftcert::CompressedRun::Attach(*model, optimizer,
                                               {.rows = data.train.size(),
                                                .spacing = 1.5,
                                                .max_level = 3,
                                                .loss = shiftcert::kZeroOneLoss,
                                                .independent_initial_weights = true,
                                                .dimensions = 1000,
                                                .candidates = kCandidates}));
  Train(optimizer, data.train.size(), {15, 250, 0.05},
        [&](const Tensor& rows) { OrThrow(run.Step(LossOn(model, data.train.Pick(rows)))); });
  OrThrow(run.Encode());
  const auto errors = [&](const Tensor& rows) { return ErrorsOn(model, data.train.Pick(rows)); };
  return {OrThrow(run.Certify(errors, kDelta)), 0,
          OrThrow(shiftcert::CountErrors(model->forward(data.test.inputs), data.test.labels))};
}

}  // namespace training
