// Estimates a lower bound on the information between two tensors. The truth here is ln(2) / 2.

#include <torch/torch.h>

#include <exception>
#include <iostream>

#include "shiftcert/critics/critic.h"

namespace critics = shiftcert::critics;

int main() try {
  torch::manual_seed(0);
  const torch::Tensor x = torch::randn({4000, 1});
  const torch::Tensor y = x + torch::randn({4000, 1});

  const auto bound = critics::EstimateLowerBound(x, y, {.objective = critics::Objective::kInfoNce});
  std::cout << "an estimated lower bound: " << bound.value().value << " nats\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
