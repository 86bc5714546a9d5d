#include "validity/networks/pool.h"

#include <numbers>
#include <sstream>
#include <string>
#include <vector>

namespace shiftcert::validity {

using torch::Tensor;

Tensor Sample::Errors(const Tensor& weights) const {
  return features.mv(weights.flatten()).gt(0).ne(labels.gt(0)).to(torch::kDouble);
}

double Sample::ErrorRate(const Tensor& weights) const {
  return Errors(weights).mean().item<double>();
}

Pool Pool::Noise(int64_t items, double norm) {
  return {torch::eye(items) * norm, torch::full({items}, 0.5, torch::kDouble)};
}

Sample Pool::Draw(int64_t rows, Random& random) const {
  const auto chances = positive.accessor<double, 1>();
  std::vector<int64_t> items(rows);
  std::vector<float> labels(rows);
  for (int64_t row = 0; row < rows; ++row) {
    items[row] = random.Below(features.size(0));
    labels[row] = random.Coin(chances[items[row]]) ? 1 : -1;
  }
  return {features.index_select(0, at::tensor(items, at::kLong)), at::tensor(labels, at::kFloat)};
}

double Pool::Risk(const Tensor& weights) const {
  return torch::where(features.mv(weights.flatten()).gt(0), 1 - positive, positive)
      .mean()
      .item<double>();
}

double Pool::LeastGap() const {
  return torch::minimum(positive, 1 - positive).mean().item<double>() - 1;
}

double Pool::GibbsRisk(const Tensor& mean, double deviation) const {
  const Tensor spread = features.square().sum(1).sqrt() * deviation * std::numbers::sqrt2;
  const Tensor negative = (features.mv(mean.flatten()) / spread).to(torch::kDouble).erfc() / 2;
  return (negative * positive + (1 - negative) * (1 - positive)).mean().item<double>();
}

Learner::Learner(const Pool& pool, const torch::optim::SGDOptions& options, int64_t outputs)
    : model(torch::nn::LinearOptions(pool.features.size(1), outputs).bias(false)),
      optimizer(model->parameters(), options) {
  weights().zero_();
}

void Restart(const Learner& learner, const TrainingRun& run, Learner& fresh_learner,
             TrainingRun& fresh_run) {
  torch::serialize::OutputArchive saved;
  learner.model->save(saved);
  Must(run.Save(saved));
  std::ostringstream stream;
  saved.save_to(stream);
  const std::string bytes = stream.str();
  torch::serialize::InputArchive loaded;
  loaded.load_from(bytes.data(), bytes.size());
  fresh_learner.model->load(loaded);
  Must(fresh_run.Load(loaded));
}

}  // namespace shiftcert::validity
