#pragma once

#include <CLI/CLI.hpp>

namespace shiftcert::cli {

void AddReportCommand(CLI::App& app);

}  // namespace shiftcert::cli
