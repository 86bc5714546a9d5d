#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "shiftcert/monitor/deployment_monitor.h"
#include "validity/frame/scenario.h"

// Predictions whose losses are known, and their way through a DeploymentMonitor.
namespace shiftcert::validity {

// Rows that are all alike. The text in `row` must outlive every use.
struct Kind {
  double weight = 0;  // A share of a population, or a number of rows in a fixed window.
  double loss = 0;
  Prediction row;
};

using Kinds = std::vector<Kind>;

// Two kinds that share `weight` and differ only in being right or wrong.
Kinds RightAndWrong(double weight, double risk, Prediction row = {.value = 1});
Kinds Joined(const std::vector<Kinds>& parts);

// The mean loss of one segment, or of all rows.
double RiskOf(const Kinds& kinds, std::string_view segment = "");
// KL(p || q) for two weightings of the same kinds.
double KlBetween(const Kinds& p, const Kinds& q);

// "0", "1", ...: text that lasts, for ids and windows.
std::string_view Numeral(size_t number);

// Labelled rows, whose ids are their positions.
std::vector<Prediction> DrawRows(const Kinds& kinds, const Law& law, int64_t rows, Random& random);
std::vector<Prediction> FixedRows(const Kinds& kinds);
Law LawOf(const Kinds& kinds);

enum class Journey {
  kDirect,
  kInColumns,  // Through ObserveColumns, so with no segments or groups.
  kRestarted,  // Saved and resumed part of the way through.
  kMerged,     // Through three replicas, one of which gets all the wrong predictions.
};

// A monitor that has seen `rows` without their labels, and closed its windows.
DeploymentMonitor Monitored(std::span<const Prediction> reference, const DeploymentOptions& options,
                            std::span<const Prediction> rows, Journey journey, Random& random);

// All rows and then each segment, for each kept window.
std::vector<RiskReport> Reports(const DeploymentMonitor& monitor);

// Scores one of a report's lines under its route, and its lower bound under "<route>_lower".
void Score(Trial& trial, const RiskReport& report, double risk);

}  // namespace shiftcert::validity
