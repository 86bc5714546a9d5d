// Certifies the very weights that were trained, with no held-out rows, from the length of their
// code.

#include <torch/torch.h>

#include <exception>
#include <iostream>
#include <string>

#include "shiftcert/hooks/compressed_run.h"
#include "shiftcert/report/text.h"

int main() try {
  torch::manual_seed(0);
  const torch::Tensor x = torch::randn({10000, 10});
  const torch::Tensor y = x.sum(1).gt(0).to(torch::kLong);
  torch::nn::Linear model(10, 2);
  torch::optim::SGD optimizer(model->parameters(), 0.5);
  const auto errors = [&](const torch::Tensor& rows) {
    return model(x.index({rows})).argmax(1).ne(y.index({rows}));
  };

  const shiftcert::CompressedOptions options{.rows = 10000,
                                             .spacing = 0.2,
                                             .max_level = 15,
                                             .loss = shiftcert::kZeroOneLoss,
                                             .independent_initial_weights = true};
  auto run = shiftcert::CompressedRun::Attach(*model, optimizer, options).value();
  for (int step = 0; step < 200; ++step) {
    const absl::Status status = run.Step(torch::cross_entropy_loss(model(x), y));
    if (!status.ok()) std::cerr << status << '\n';
  }
  const std::string code = run.Encode().value();
  std::cout << code.size() << " bytes\n" << ToText(run.Certify(errors, /*delta=*/0.05).value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
