#include <string>
#include <vector>

#include "fashion_mnist/data.h"
#include "validity/frame/class_mix.h"
#include "validity/frame/windows.h"
#include "validity/networks/runs.h"

// The harness on Fashion-MNIST. The population is the 10,000 test images, drawn with replacement,
// so a model's risk is its mean loss on all of them.
namespace shiftcert::validity {
namespace {

using enum Fault;
using fashion_mnist::kClasses;
using fashion_mnist::Rows;
using torch::Tensor;

// Unit vectors of 7 x 7 pixels, centred on the training images.
Tensor FeaturesOf(const Rows& rows, const Rows& training) {
  const auto pooled = [](const Rows& part) { return at::avg_pool2d(part.inputs, 4).flatten(1); };
  const Tensor centred = pooled(rows) - pooled(training).mean(0);
  return centred / centred.square().sum(1, /*keepdim=*/true).sqrt();
}

// Tops (T-shirts, pullovers, coats and shirts) against the rest.
void AddTraining(const Tensor& features, const Tensor& labels, Scenarios& scenarios) {
  const std::string name = "Fashion-MNIST";
  const Pool pool{features, (labels.remainder(2).eq(0) & labels.lt(8)).to(torch::kDouble)};
  scenarios.push_back(
      ScenarioOf(ObservedTraining{name, {{"holdout"}, {"theorem9"}}, pool, 8, 30, 200}));
  scenarios.push_back(ScenarioOf(
      NoisyTraining{name, {}, pool, {.rows = 64, .batch_size = 16, .noise_multiplier = 2}, 8}));
  scenarios.push_back(
      ScenarioOf(ConvexTraining{name,
                                {},
                                pool,
                                {.rows = 2000, .feature_norm = 1, .weight_radius = 1},
                                torch::optim::SGDOptions(0.99).weight_decay(0.5),
                                8,
                                2000}));
  scenarios.push_back(
      ScenarioOf(PosteriorTraining{name, {}, pool, {.rows = 200, .prior_deviation = 1}, 10}));
  scenarios.push_back(ScenarioOf(CompressedTraining{name,
                                                    {{"occam"}, {"theorem8"}, {"theorem5", {}, 0}},
                                                    pool,
                                                    {.rows = 500, .spacing = 1, .max_level = 2},
                                                    20}));
}

// A least-squares classifier of all ten classes, fitted on the training images.
Kinds Classified(const fashion_mnist::DataSet& data, const Tensor& features) {
  const Tensor inputs = FeaturesOf(data.train, data.train);
  const Tensor weights = (inputs.t().mm(inputs) + torch::eye(inputs.size(1)))
                             .inverse()
                             .mm(inputs.t().mm(at::one_hot(data.train.labels).to(torch::kFloat)));
  const auto [confidences, classes] = (features.mm(weights) * 10).softmax(1).max(1);
  Kinds kinds;
  for (int64_t i = 0; i < data.test.size(); ++i) {
    const Prediction row{.value = classes[i].item<double>(),
                         .confidence = confidences[i].item<double>(),
                         .label = data.test.labels[i].item<double>(),
                         .group = Numeral(data.test.labels[i].item<int64_t>())};
    kinds.push_back({1, row.value == row.label ? 0.0 : 1.0, row});
  }
  return kinds;
}

// Pullovers, coats and shirts, which are the hardest, become three times as common.
double Boost(double label) { return label == 2 || label == 4 || label == 6 ? 3 : 1; }

void AddDeployment(const Kinds& images, Scenarios& scenarios) {
  Kinds shifted = images;
  LabelShift mix{"Fashion-MNIST",
                 {{"class_mix", {}, kDelta / 2}, {"carried"}},
                 std::vector(kClasses, std::vector<double>(kClasses)),
                 std::vector<double>(kClasses),
                 std::vector<double>(kClasses),
                 2'000'000,
                 2'000'000};
  double total = 0;
  for (Kind& kind : shifted) total += kind.weight = Boost(kind.row.label);
  for (const auto& [weight, loss, row] : shifted) {
    const auto label = static_cast<size_t>(row.label);
    mix.confusion[label][static_cast<size_t>(row.value)] += 1.0 * kClasses / std::ssize(images);
    mix.training_mix[label] += 1.0 / std::ssize(images);
    mix.deployment_mix[label] += weight / total;
  }
  scenarios.push_back(ScenarioOf(mix));

  const std::vector<Aim> lines{{"transferred"}, {"transferred_lower"}};
  scenarios.push_back(ScenarioOf(TransferredWindow{"Fashion-MNIST, with the label as the group",
                                                   lines,
                                                   images,
                                                   shifted,
                                                   2000,
                                                   1000,
                                                   {.view = DeploymentView::kGroup}}));
  // Whatever cells are fitted, they miss no more than the whole of the shift.
  scenarios.push_back(ScenarioOf(TransferredWindow{"Fashion-MNIST, by class and confidence",
                                                   lines,
                                                   images,
                                                   shifted,
                                                   2000,
                                                   1000,
                                                   {.residual = KlBetween(images, shifted)}}));
  scenarios.push_back(ScenarioOf(
      TransferredWindow{"Fashion-MNIST, with no shift", lines, images, images, 2000, 1000}));
  scenarios.push_back(ScenarioOf(AuditedWindow{"Fashion-MNIST, with labels of errors lost",
                                               {{"audited", {kHalvedSlack}}, {"audited_lower"}},
                                               {images.begin(), images.begin() + 1000},
                                               {.audit = {.rate = 0.05}},
                                               Labelling::kWorstLost}));
}

Scenarios FashionScenarios() {
  torch::set_num_threads(1);
  const fashion_mnist::DataSet data = Must(fashion_mnist::Load());
  const Tensor features = FeaturesOf(data.test, data.train);
  Scenarios scenarios;
  AddTraining(features, data.test.labels, scenarios);
  AddDeployment(Classified(data, features), scenarios);
  return scenarios;
}

}  // namespace
}  // namespace shiftcert::validity

int main(int argc, char** argv) {
  return shiftcert::validity::Main(argc, argv, shiftcert::validity::FashionScenarios);
}
