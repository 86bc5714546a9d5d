#pragma once

#include <CLI/CLI.hpp>

namespace shiftcert::cli {

void AddCertifyCommand(CLI::App& app);
void AddBacktestCommand(CLI::App& app);
void AddAuditCommand(CLI::App& app);
void AddMergeCommand(CLI::App& app);
void AddServeCommand(CLI::App& app);

}  // namespace shiftcert::cli
