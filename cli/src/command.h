#pragma once

#include <absl/status/statusor.h>

#include <CLI/CLI.hpp>
#include <functional>

namespace shiftcert::cli {

enum class Exit { kFine = 0, kCheckFailed = 1, kBadInput = 2 };

// Runs `action` when `command` was chosen. An error is printed on standard error, and the program
// exits with Exit::kBadInput.
void OnRun(CLI::App& command, std::function<absl::StatusOr<Exit>()> action);

}  // namespace shiftcert::cli
