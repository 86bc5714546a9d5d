#pragma once

#include <torch/torch.h>

#include <cstdint>

#include "shiftcert/hooks/training_run.h"
#include "validity/frame/scenario.h"

// Finite populations of rows with labels of +1 and -1, and linear models on them.
namespace shiftcert::validity {

struct Sample {
  int64_t size() const { return labels.size(0); }
  Sample Pick(const torch::Tensor& rows) const {
    return {features.index_select(0, rows), labels.index_select(0, rows)};
  }
  // The 0-1 loss of each row. A score of 0 predicts -1.
  torch::Tensor Errors(const torch::Tensor& weights) const;
  double ErrorRate(const torch::Tensor& weights) const;

  torch::Tensor features;
  torch::Tensor labels;
};

// A row is one of the items, drawn with replacement, and a label drawn for it.
struct Pool {
  // Each item has a feature of its own and a fair coin for a label. A model can memorise its rows
  // but learn nothing: its risk is 1/2.
  static Pool Noise(int64_t items, double norm = 1);

  Sample Draw(int64_t rows, Random& random) const;
  double Risk(const torch::Tensor& weights) const;
  // The least risk of any model, less the greatest training loss.
  double LeastGap() const;
  // Of weights drawn around `mean` with this deviation.
  double GibbsRisk(const torch::Tensor& mean, double deviation) const;

  torch::Tensor features;
  torch::Tensor positive;  // Each item's chance of the label +1.
};

// A linear model that starts at 0, and plain SGD.
struct Learner {
  Learner(const Pool& pool, const torch::optim::SGDOptions& options, int64_t outputs = 1);

  torch::Tensor weights() const { return model->weight.detach(); }
  // Its gradient is the same at all weights, so that each step tells as much as it can of a row.
  torch::Tensor LinearLosses(const Sample& rows) {
    return -model(rows.features).squeeze(1) * rows.labels;
  }
  void SetRate(double rate) { optimizer.param_groups()[0].options().set_lr(rate); }

  torch::nn::Linear model;
  torch::optim::SGD optimizer;
};

// Carries the weights and the run's state over to a fresh learner and run, through a checkpoint.
void Restart(const Learner& learner, const TrainingRun& run, Learner& fresh_learner,
             TrainingRun& fresh_run);

}  // namespace shiftcert::validity
