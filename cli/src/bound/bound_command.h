#pragma once

#include <CLI/CLI.hpp>

namespace shiftcert::cli {

// `shiftcert bound`: each theorem as a calculator.
void AddBoundCommand(CLI::App& app);

}  // namespace shiftcert::cli
