#pragma once

#include <CLI/CLI.hpp>

namespace shiftcert::cli {

void AddVerifyCommand(CLI::App& app);

}  // namespace shiftcert::cli
