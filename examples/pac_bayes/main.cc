// Certifies a randomised network from its own training rows: half train the prior, and all train
// the posterior.

#include <torch/torch.h>

#include <exception>
#include <iostream>

#include "shiftcert/hooks/pac_bayes_run.h"
#include "shiftcert/report/text.h"

int main() try {
  torch::manual_seed(0);
  const torch::Tensor x = torch::randn({10000, 10});
  const torch::Tensor y = x.sum(1).gt(0).to(torch::kLong);
  torch::nn::Sequential model(torch::nn::Linear(10, 16), torch::nn::Tanh(),
                              torch::nn::Linear(16, 2));
  torch::optim::SGD optimizer(model->parameters(), 0.1);
  const auto scores = [&](const torch::Tensor& rows) { return model->forward(x.index({rows})); };

  const shiftcert::PacBayesOptions options{.rows = 10000,
                                           .prior_rows = 5000,
                                           .prior_deviation = 0.02,
                                           .loss = shiftcert::kZeroOneLoss,
                                           .independent_initial_weights = true};
  auto run = shiftcert::PacBayesRun::Attach(*model, optimizer, options).value();
  for (int step = 0; step < 500; ++step) {
    absl::Status status = step == 400 ? run.FixPrior() : absl::OkStatus();
    const torch::Tensor rows = torch::randint(step < 400 ? 5000 : 10000, {100}, torch::kLong);
    status.Update(run.Step(rows, torch::cross_entropy_loss(scores(rows), y.index({rows}))));
    if (!status.ok()) std::cerr << status << '\n';
  }
  const auto errors = [&](const torch::Tensor& rows) {
    return scores(rows).argmax(1).ne(y.index({rows}));
  };
  std::cout << ToText(run.Certify(errors, /*delta=*/0.05).value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
