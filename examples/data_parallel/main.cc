// Noisy training in several processes. Start one for each rank, all with the same new file:
//   data_parallel /tmp/meeting 0 2 & data_parallel /tmp/meeting 1 2

#include <torch/torch.h>

#include <iostream>
#include <string>
#include <torch/csrc/distributed/c10d/FileStore.hpp>

#include "shiftcert/hooks/noisy_run.h"
#include "shiftcert/report/text.h"

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 4) return Fail(absl::InvalidArgumentError("usage: data_parallel FILE RANK RANKS"));
  const int rank = std::stoi(argv[2]);
  const int count = std::stoi(argv[3]);

  torch::manual_seed(0);  // The same rows and initial weights everywhere.
  const torch::Tensor x = torch::randn({25000, 10});
  const torch::Tensor y = x.sum(1).gt(0).to(torch::kLong);
  torch::nn::Linear model(10, 2);
  torch::optim::SGD optimizer(model->parameters(), 0.5);
  torch::nn::CrossEntropyLoss row_losses(
      torch::nn::CrossEntropyLossOptions().reduction(torch::kNone));

  // clang-format off
  const auto store = c10::make_intrusive<c10d::FileStore>(argv[1], count);
  auto run = shiftcert::NoisyRun::Attach(*model, optimizer,
      {.rows = 20000, .batch_size = 800, .noise_multiplier = 5, .loss = shiftcert::kZeroOneLoss,
       .schedule = shiftcert::Schedule::kFixedBeforehand, .independent_initial_weights = true,
       .seed = 1, .ranks = shiftcert::Ranks::OfStore(store, rank, count)});
  // clang-format on
  if (!run.ok()) return Fail(run.status());
  for (int step = 0; step < 50; ++step) {
    const torch::Tensor rows = run->NextBatch();  // This rank's share of the batch.
    const torch::Tensor losses = row_losses(model(x.index({rows})), y.index({rows}));
    if (absl::Status stepped = run->Step(losses); !stepped.ok()) return Fail(stepped);
  }

  const torch::Tensor held_out = torch::arange(20000 + rank, 25000, count);
  const torch::Tensor errors = model(x.index({held_out})).argmax(1).ne(y.index({held_out}));
  const auto risk = run->CertifyHoldout(held_out, errors, 0.05);
  if (!risk.ok()) return Fail(risk.status());
  const auto gap = run->Certify();
  if (!gap.ok()) return Fail(gap.status());
  if (rank == 0) std::cout << shiftcert::ToText(*gap) << '\n' << shiftcert::ToText(*risk);
}
