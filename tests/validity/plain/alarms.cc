#include <algorithm>
#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "shiftcert/bounds/holdout.h"
#include "support/files.h"
#include "validity/frame/traffic.h"
#include "validity/plain/scenarios.h"

// Each window's risk is exactly at the alarm's threshold, so that every alarm is a false one and as
// likely as it can be. A trial is a monitor's whole life.
namespace shiftcert::validity {
namespace {

using enum Fault;
using Stream = std::vector<std::vector<Prediction>>;

Stream DrawStream(double risk, int64_t windows, int64_t rows, Random& random,
                  const std::vector<std::string>& segments = {}) {
  const Kinds kinds = RightAndWrong(1, risk);
  const Law law = LawOf(kinds);
  Stream stream;
  for (int64_t window = 0; window < windows; ++window) {
    for (Prediction& row : stream.emplace_back(DrawRows(kinds, law, rows, random))) {
      row.window = Numeral(window);
      if (!segments.empty()) row.segment = segments[random.Below(std::ssize(segments))];
    }
  }
  return stream;
}

// Every report that somebody could have read in that life.
std::vector<RiskReport> Live(std::span<const Prediction> reference, DeploymentOptions options,
                             const Stream& stream, Journey journey, Random& random) {
  if (options.audit.rate > 0) options.audit.key = {random.Bits(), random.Bits()};
  const auto create = [&] { return Must(DeploymentMonitor::Create(reference, options)); };
  std::vector<DeploymentMonitor> replicas;
  replicas.push_back(create());
  if (journey == Journey::kMerged) replicas.push_back(create());
  std::vector<RiskReport> reports;
  for (size_t window = 0; window < stream.size(); ++window) {
    for (const Prediction& row : stream[window]) {
      const bool second = replicas.size() > 1 && row.value == row.label && random.Coin(0.5);
      Must(replicas[second ? 1 : 0].Observe(row));
    }
    for (DeploymentMonitor& replica : replicas) replica.CloseWindows();
    if ((window + 1) % options.windows.kept != 0 && window + 1 < stream.size()) continue;
    if (journey != Journey::kDirect) {
      const test::ScratchFolder folder;
      std::vector<std::filesystem::path> states;
      for (const DeploymentMonitor& replica : replicas) {
        Must(replica.Save(states.emplace_back(folder.Path(Numeral(states.size())))));
      }
      if (journey == Journey::kMerged) {
        std::ranges::move(Reports(Must(DeploymentMonitor::Merge(states))),
                          std::back_inserter(reports));
        continue;
      }
      replicas[0] = Must(DeploymentMonitor::Resume(states[0], reference, options));
    }
    std::ranges::move(Reports(replicas[0]), std::back_inserter(reports));
  }
  return reports;
}

// A test's margin grows as the root of ln(1 / delta), so this halves it.
DeploymentOptions WithHalvedMargin(DeploymentOptions options) {
  options.alarm_delta = std::pow(options.alarm_delta, 0.25);
  return options;
}

Scenario Harm(const std::string& name, const std::vector<Fault>& catches, int64_t windows,
              int64_t rows, const DeploymentOptions& options, Journey journey = Journey::kDirect) {
  const bool halves = std::ranges::count(catches, kHalvedSlack) > 0;
  return {"harm alarm: " + name,
          {{"harm_alarm", catches}},
          [=](Trial& trial) {
            const Stream stream =
                DrawStream(*options.limit, windows, rows, trial.random, options.segments);
            Tally& tally = trial["harm_alarm"];
            for (const RiskReport& report : Live({}, options, stream, journey, trial.random)) {
              tally.Alarm(report.harm_alarm);
              tally.Planted(kUnchargedLook, report.status == WindowStatus::kOverLimit);
            }
            if (!halves) return;
            for (const RiskReport& report :
                 Live({}, WithHalvedMargin(options), stream, journey, trial.random)) {
              tally.Planted(kHalvedSlack, report.harm_alarm);
            }
          },
          /*quick_trials=*/halves ? 1000 : 100,
          /*long_trials=*/halves ? 10'000 : 2000};
}

// With one cell, the transferred bound of a window is known before the window is drawn.
Scenario Withdrawal(const std::string& name, const std::vector<Fault>& catches, int64_t windows,
                    const DeploymentOptions& options, Journey journey = Journey::kDirect) {
  constexpr int64_t kRows = 16;
  const bool halves = std::ranges::count(catches, kHalvedSlack) > 0;
  const std::vector<Prediction> reference = FixedRows(RightAndWrong(200, 0.1));
  Random unused(name);
  const std::vector<Prediction> probe = FixedRows(RightAndWrong(kRows, 0));
  const double risk = Reports(Monitored(reference, options, probe, Journey::kDirect, unused))
                          .front()
                          .transferred->bound();
  return {
      "withdrawal: " + name,
      {{"refutation", catches}, {"withheld_line", halves ? std::vector{kHalvedSlack} : catches}},
      [=](Trial& trial) {
        const Stream stream = DrawStream(risk, windows, kRows, trial.random);
        const auto reports = Live(reference, options, stream, journey, trial.random);
        for (const RiskReport& report : reports) {
          if (report.transferred && report.transferred->bound() < risk) {
            throw std::logic_error("a bound is too low, so the alarm would be a true one");
          }
          trial["refutation"].Alarm(report.refuted);
          trial["refutation"].Planted(kUnchargedLook, report.withdrawn);
        }
        trial["withheld_line"].Alarm(reports[0].withdrawn && !reports[0].refuted);
        if (!halves) return;
        const double seen = reports[0].audited->bound();
        const double least =
            Must(bounds::ClopperPearsonLower(std::llround(seen * kRows), kRows, kDelta));
        trial["withheld_line"].Planted(kHalvedSlack, (seen + least) / 2 > risk);
        const auto halved =
            Live(reference, WithHalvedMargin(options), stream, journey, trial.random);
        trial["refutation"].Planted(kHalvedSlack, halved.back().refuted);
      },
      /*quick_trials=*/halves ? 1000 : 100,
      /*long_trials=*/halves ? 10'000 : 2000};
}

}  // namespace

Scenarios AlarmScenarios() {
  const Windowing forgetful{.kept = 6};
  return {
      Harm("48 windows at the limit", {kHalvedSlack, kUnchargedLook}, 48, 8, {.limit = 0.3}),
      Harm("large windows", {kUnchargedLook}, 12, 400, {.limit = 0.3}),
      Harm("rare errors in tiny windows", {}, 24, 2, {.limit = 0.02}),
      Harm("audits of ten rows", {kUnchargedLook}, 24, 40,
           {.limit = 0.3, .audit = {.rate = 1, .max_labels = 10}, .drawn_labels_only = true}),
      Harm("any of four segments", {kUnchargedLook}, 12, 100,
           {.limit = 0.3, .segments = {"a", "b", "c", "d"}}),
      Harm("restarts", {}, 12, 50, {.limit = 0.3, .windows = forgetful}, Journey::kRestarted),
      Harm("repeated merges", {}, 12, 50, {.limit = 0.3, .windows = forgetful}, Journey::kMerged),
      Withdrawal("48 windows at their bound", {kHalvedSlack, kUnchargedLook}, 48, {}),
      Withdrawal("restarts", {}, 12, {.windows = forgetful}, Journey::kRestarted)};
}

}  // namespace shiftcert::validity
