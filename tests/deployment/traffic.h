#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shiftcert/monitor/deployment_monitor.h"
#include "support/status.h"

namespace shiftcert::test {

// A binary classifier whose risk is known exactly. Its confidence is 1 - u^sharpness / 2 for a
// uniform u; a row is wrong with probability 1 - confidence + decay, which no score reveals.
struct Law {
  double sharpness = 3;
  double decay = 0;

  double risk() const { return 0.5 / (sharpness + 1) + decay; }
};

// The same text for the same number, for as long as the program runs.
inline std::string_view Id(size_t number) {
  static const auto& ids = *[] {
    auto* all = new std::vector<std::string>(100'000);
    for (size_t i = 0; i < all->size(); ++i) (*all)[i] = std::to_string(i);
    return all;
  }();
  return ids.at(number);
}

inline std::vector<Prediction> Draw(const Law& law, int rows, std::mt19937_64& random,
                                    std::string_view window = "w") {
  const auto uniform = [&] { return static_cast<double>(random()) * 0x1p-64; };
  std::vector<Prediction> drawn(rows);
  for (int i = 0; i < rows; ++i) {
    const double value = uniform() < 0.5;
    const double confidence = 1 - std::pow(uniform(), law.sharpness) / 2;
    const bool wrong = uniform() < 1 - confidence + law.decay;
    drawn[i] = {value, confidence, wrong ? 1 - value : value, 0, Id(i), window};
  }
  return drawn;
}

inline std::vector<Prediction> Unlabelled(std::vector<Prediction> rows) {
  for (Prediction& row : rows) row.label = Prediction::kUnknown;
  return rows;
}

inline double ErrorRate(std::span<const Prediction> rows) {
  double errors = 0;
  for (const Prediction& row : rows) errors += row.value != row.label;
  return errors / rows.size();
}

inline void Feed(DeploymentMonitor& monitor, std::span<const Prediction> rows) {
  for (const Observed::Refusal& refusal : monitor.Observe(rows).refused) Must(refusal.why);
}

inline std::vector<WindowReport> Reports(const DeploymentMonitor& monitor) {
  std::vector<WindowReport> reports;
  Must(monitor.ForEachReport([&](const WindowReport& report) { reports.push_back(report); }));
  return reports;
}

// Feeds one window and closes it.
inline WindowReport Judge(DeploymentMonitor& monitor, std::span<const Prediction> rows) {
  Feed(monitor, rows);
  monitor.CloseWindows();
  return Reports(monitor).back();
}

// Options under which only the drawn rows' labels count.
inline DeploymentOptions Auditing(double rate, uint64_t seed) {
  return {.audit = {.rate = rate, .key = {seed, 1}}, .drawn_labels_only = true};
}

// More failures than this have a chance of about 0.1%.
inline double MostFailures(int trials, double delta) {
  return trials * delta + 3.1 * std::sqrt(trials * delta * (1 - delta));
}

// The first series of that name that has all of `labels`, or NaN.
inline double ValueOf(const Snapshot& snapshot, std::string_view name, const Labels& labels = {}) {
  for (const Reading& reading : snapshot.readings) {
    if (reading.name == name && std::ranges::includes(reading.labels, labels)) return reading.value;
  }
  return std::nan("");
}

}  // namespace shiftcert::test
