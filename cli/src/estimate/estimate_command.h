#pragma once

#include <CLI/CLI.hpp>

namespace shiftcert::cli {

// `shiftcert estimate mi|kl|renyi`
void AddEstimateCommand(CLI::App& app);

}  // namespace shiftcert::cli
