#pragma once

#include <string>
#include <vector>

#include "validity/frame/traffic.h"

// Scenarios for the two lines of one window, on any population.
namespace shiftcert::validity {

enum class Labelling {
  kAll,
  kWorstLost,  // Half of the labels that would show a loss never come.
  kBestLost,   // Likewise of those that would show none.
  kTrickling,  // The report is read after each label, and the best ones come first.
};

// The rows are fixed, and only the audit's key is drawn.
struct AuditedWindow {
  std::string name;
  std::vector<Aim> aims;
  Kinds rows;
  DeploymentOptions options;
  Labelling labelling = Labelling::kAll;
  Journey journey = Journey::kDirect;
};

// Both the reference and the window are drawn afresh in each trial.
struct TransferredWindow {
  std::string name;
  std::vector<Aim> aims;
  Kinds training;
  Kinds deployment;
  int64_t reference_rows = 0;
  int64_t window_rows = 0;
  DeploymentOptions options;
  Journey journey = Journey::kDirect;
};

Scenario ScenarioOf(const AuditedWindow& window);
Scenario ScenarioOf(const TransferredWindow& window);

}  // namespace shiftcert::validity
