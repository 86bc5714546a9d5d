#include "command.h"

#include <iostream>
#include <utility>

namespace shiftcert::cli {

void OnRun(CLI::App& command, std::function<absl::StatusOr<Exit>()> action) {
  command.callback([action = std::move(action)] {
    const absl::StatusOr<Exit> result = action();
    if (!result.ok()) std::cerr << "shiftcert: " << result.status().message() << '\n';
    const Exit exit = result.value_or(Exit::kBadInput);
    if (exit != Exit::kFine) throw CLI::RuntimeError(static_cast<int>(exit));
  });
}

}  // namespace shiftcert::cli
