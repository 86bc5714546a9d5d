#pragma once

#include <torch/torch.h>

#include <sstream>
#include <string>

#include "shiftcert/hooks/training_run.h"
#include "support/status.h"

namespace shiftcert::test {

inline torch::Tensor RowCrossEntropy(const torch::Tensor& scores, const torch::Tensor& labels) {
  return torch::cross_entropy_loss(scores, labels, {}, at::Reduction::None);
}

inline torch::Tensor WeightsOf(const torch::nn::Module& module) {
  return torch::nn::utils::parameters_to_vector(module.parameters()).detach();
}

// Two classes of unit vectors, split by the sign of the first coordinate, and a linear model.
struct Toy {
  static constexpr int64_t kRows = 1000;

  Toy() {
    torch::manual_seed(1);
    x = torch::nn::functional::normalize(torch::randn({kRows, 4}));
    y = x.select(1, 0).gt(0).to(torch::kLong);
    model->reset_parameters();
  }

  torch::Tensor Scores(const torch::Tensor& rows) { return model(x.index_select(0, rows)); }
  torch::Tensor Losses(const torch::Tensor& rows) {
    return RowCrossEntropy(Scores(rows), y.index_select(0, rows));
  }
  torch::Tensor Errors(const torch::Tensor& rows) {
    return Scores(rows).argmax(1).ne(y.index_select(0, rows));
  }

  std::string Checkpoint(const TrainingRun& run) const {
    torch::serialize::OutputArchive archive;
    model->save(archive);
    Must(run.Save(archive));
    std::ostringstream bytes;
    archive.save_to(bytes);
    return bytes.str();
  }

  absl::Status Resume(const std::string& checkpoint, TrainingRun& run, bool with_weights = true) {
    torch::serialize::InputArchive archive;
    archive.load_from(checkpoint.data(), checkpoint.size());
    if (with_weights) model->load(archive);
    return run.Load(archive);
  }

  void SetRate(double rate) { optimizer.param_groups()[0].options().set_lr(rate); }

  torch::Tensor x;
  torch::Tensor y;
  torch::nn::Linear model{4, 2};
  torch::optim::SGD optimizer{model->parameters(), 0.5};
};

}  // namespace shiftcert::test
