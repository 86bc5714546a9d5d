// The smallest training loop that earns a certificate. The five marked statements are all that it
// adds to an ordinary loop, or changes in it.

#include <torch/torch.h>

#include <iostream>

#include "shiftcert/hooks/noisy_run.h"
#include "shiftcert/report/text.h"

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  torch::manual_seed(0);
  const torch::Tensor x = torch::randn({20000, 10});
  const torch::Tensor y = x.sum(1).gt(0).to(torch::kLong);
  torch::nn::Linear model(10, 2);
  torch::optim::SGD optimizer(model->parameters(), 0.5);
  torch::nn::CrossEntropyLoss row_losses(
      torch::nn::CrossEntropyLossOptions().reduction(torch::kNone));

  // clang-format off
  auto run = shiftcert::NoisyRun::Attach(*model, optimizer,                             // 1
      {.rows = 20000, .batch_size = 400, .noise_multiplier = 5, .loss = shiftcert::kZeroOneLoss,
       .schedule = shiftcert::Schedule::kFixedBeforehand, .independent_initial_weights = true});
  if (!run.ok()) return Fail(run.status());                                             // 2
  for (int step = 0; step < 200; ++step) {
    const torch::Tensor rows = run->NextBatch();                                        // 3
    const torch::Tensor losses = row_losses(model(x.index({rows})), y.index({rows}));
    if (absl::Status s = run->Step(losses); !s.ok()) std::cerr << s << '\n';            // 4
  }
  if (auto gap = run->Certify(); gap.ok()) std::cout << shiftcert::ToText(*gap);        // 5
  // clang-format on
}
