// The deployment monitor's saved state, and audit plans.

#include <filesystem>
#include <optional>

#include "deployment/archive.h"
#include "sample_monitors.h"
#include "target.h"

namespace shiftcert::fuzz {
namespace {

using Paths = std::vector<std::filesystem::path>;

constexpr char kStateKind[] = "shiftcert.monitor_state";
constexpr char kPlanKind[] = "shiftcert.audit_plan";

// The ways before these are states, to be merged with a replica of that sample monitor. All but
// kWholeFile get a right checksum, which would otherwise keep the fuzzer from the parser.
enum { kPlan = kSampleMonitors, kWholeFile, kWays };

const std::filesystem::path& Replica(int kind) {
  static const Paths replicas = [] {
    Paths paths;
    for (int i = 0; i < kSampleMonitors; ++i) {
      paths.emplace_back(Scratch().Path(absl::StrCat("replica", i)));
      Sure(SampleMonitor(i, 1).Save(paths.back()));
    }
    return paths;
  }();
  return replicas[kind];
}

std::string Saved(const DeploymentMonitor& monitor) {
  Sure(monitor.Save(Scratch().Path("saved"), monitor.bookmark()));
  return test::Contents(Scratch().Path("saved"));
}

void CheckRisk(const RiskReport& risk) {
  Require(risk.rows >= risk.drawn && risk.rows >= risk.unseen_rows && risk.unseen_rows >= 0,
          "a window's counts fit its rows");
  for (const auto* line : {&risk.audited, &risk.transferred, &risk.forecast}) {
    Require(!*line || (*line)->claim().loss.Contains((*line)->bound()), "a bound is a loss");
  }
}

void Use(DeploymentMonitor& monitor) {
  SendTraffic(monitor, 3, 2);
  monitor.CloseWindows();
  Sure(monitor.ForEachReport([](const WindowReport& report) {
    CheckRisk(report.all);
    for (const RiskReport& segment : report.segments) CheckRisk(segment);
  }));
  for (const Reading& reading : monitor.Metrics().readings) {
    Require(reading.value >= 0 || !reading.name.ends_with("_total"), reading.name, " is a count");
  }
}

bool RunPlan(const std::string& path) {
  const absl::StatusOr<AuditPlan> plan = AuditPlan::Load(path);
  if (!plan.ok()) return false;
  Sure(plan->Save(path));
  Require(Sure(AuditPlan::Load(path)) == *plan, "a plan saves and loads the same");
  return true;
}

bool Run(std::string_view input) {
  const int way = TakeWay(input, kWays);
  const std::string path = Scratch().Write("state", input);
  if (way != kWholeFile) {
    Sure(deployment::WriteStored(path, way == kPlan ? kPlanKind : kStateKind, input));
  }
  if (way == kPlan) return RunPlan(path);
  absl::StatusOr<DeploymentMonitor> monitor = DeploymentMonitor::Load(path);
  if (!monitor.ok()) return false;
  const std::string saved = Saved(*monitor);
  Require(Saved(Sure(DeploymentMonitor::Load(Scratch().Path("saved")))) == saved,
          "a state saves and loads the same");
  // Using one of the two keeps each run short.
  auto merged = DeploymentMonitor::Merge(Paths{path, Replica(way % kSampleMonitors)});
  Use(merged.ok() ? *merged : *monitor);
  return true;
}

std::vector<std::string> Seeds() {
  const auto payload = [](const std::string& file) { return file.substr(file.find('\n') + 1); };
  const std::string fixture = test::Contents(test::SourcePath("tests/data/monitor_state_1.bin"));
  Sure(AuditPlan{.rate = 0.05, .key = {1, 2}}.Save(Scratch().Path("plan")));
  std::vector<std::string> seeds{Way(kWholeFile) + fixture, Way(0) + payload(fixture),
                                 Way(kPlan) + payload(test::Contents(Scratch().Path("plan")))};
  for (int kind = 0; kind < kSampleMonitors; ++kind) {
    const std::string state = payload(Saved(SampleMonitor(kind, 0)));
    seeds.push_back(Way(kind) + state);
    seeds.push_back(Way((kind + 1) % kSampleMonitors) + state);
  }
  return seeds;
}

}  // namespace

Target MonitorState() { return {"monitor_state", Run, Seeds}; }

}  // namespace shiftcert::fuzz
