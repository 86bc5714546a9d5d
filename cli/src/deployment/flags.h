#pragma once

#include <absl/status/statusor.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "deployment/log_format.h"
#include "shiftcert/monitor/deployment_monitor.h"

namespace shiftcert::cli {

// What the monitoring commands have in common.
struct MonitorFlags {
  // Returns the option --reference.
  CLI::Option* AddTo(CLI::App& command);
  void AddAuditPlanTo(CLI::App& command);

  std::string reference;
  std::string audit_plan;
  ColumnNames columns;
  std::string loss = "zero-one";
  std::optional<double> loss_floor;
  std::optional<double> loss_ceiling;
  std::optional<int64_t> window_rows;
  std::string window_time;
  DeploymentOptions options;
};

// The flags, made sense of, and the reference in memory.
struct Job {
  static absl::StatusOr<Job> From(const MonitorFlags& flags);

  // For a log that is read to its end before any window closes, so its rows may be in any order.
  void KeepEveryWindow();
  // The columns of a deployment log.
  Wanted Columns(Use label) const;
  absl::StatusOr<DeploymentMonitor> NewMonitor() const;

  DeploymentOptions options;
  LogFormat format;
  std::vector<LogBatch> reference;
};

// Fails on the first row that is refused.
absl::Status ObserveAll(DeploymentMonitor& monitor, const LogBatch& log);
// Such as "90s", "1h30m" or "7d".
absl::StatusOr<double> ParseSeconds(std::string_view flag, std::string_view text);
// For replays and tests: anybody can work this key out.
AuditPlan::Key KeyFromSeed(uint64_t seed);

}  // namespace shiftcert::cli
