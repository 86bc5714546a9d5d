#pragma once

#include <optional>

#include "shiftcert/monitor/window_report.h"
#include "shiftcert/report/internal/json_values.h"

// The stored form of a window. The Python package compiles this too, so it may use nothing else of
// the command line.
namespace shiftcert::cli {

internal::Json WindowJson(const WindowReport& report, std::optional<double> limit,
                          const Provenance& provenance = {});

}  // namespace shiftcert::cli
