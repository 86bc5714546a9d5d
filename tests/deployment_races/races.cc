// Calls every method of one monitor from several threads. ThreadSanitizer fails the run on a race.

#include <atomic>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "shiftcert/monitor/deployment_monitor.h"

int main() {
  constexpr int kWriters = 4;
  constexpr int kRowsEach = 3000;
  constexpr char kState[] = "races.state";
  const auto row = [](int i) -> shiftcert::Prediction {
    return {
        .value = 1.0 * (i % 2), .confidence = 0.5 + i % 50 / 100.0, .segment = i % 3 ? "a" : "b"};
  };
  std::vector<shiftcert::Prediction> reference;
  for (int i = 0; i < 400; ++i) reference.emplace_back(row(i)).label = i % 7 % 2;
  shiftcert::DeploymentMonitor monitor =
      shiftcert::DeploymentMonitor::Create(
          reference, {.limit = 0.5, .windows = {.rows = 300, .kept = 3}, .audit = {.rate = 0.1}})
          .value();

  std::atomic<int> failures = 0;
  const auto expect = [&](bool holds) { failures.fetch_add(!holds, std::memory_order_relaxed); };
  {
    std::vector<std::jthread> readers;
    readers.reserve(2);
    for (int k = 0; k < 2; ++k) {
      readers.emplace_back([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          expect(!monitor.Metrics().readings.empty() && monitor.Latest().ok());
          expect(monitor.ForEachReport([](const shiftcert::WindowReport&) {}).ok());
          expect(monitor.LabelRequests().size() <= kWriters && monitor.Save(kState).ok());
          expect(monitor.OpenWindowCount() <= 1 && monitor.WindowCount() >= 0);
          monitor.AdvanceTo(0);
          monitor.CloseWindows();
        }
      });
    }
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (int k = 0; k < kWriters; ++k) {
      writers.emplace_back([&, k] {
        for (int i = 0; i < kRowsEach; ++i) {
          const std::string id = std::to_string(k * kRowsEach + i);
          shiftcert::Prediction next = row(i);
          next.id = id;
          const absl::StatusOr<bool> drawn = monitor.Observe(next);
          expect(drawn.ok() && (!*drawn || monitor.Label(id, 1).ok()));
        }
      });
    }
  }
  std::filesystem::remove(kState);
  for (const shiftcert::Reading& reading : monitor.Metrics().readings) {
    if (reading.name == "shiftcert_rows_total") expect(reading.value == kWriters * kRowsEach);
  }
  std::cout << failures << " failures\n";
  return failures > 0;
}
