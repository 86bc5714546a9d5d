// The parts of the monitor benchmark that need the log in memory. Prints one JSON object.
//
//   bench_monitor audits REFERENCE DEPLOY SEEDS   5% audits, with a limit of 0.25
//   bench_monitor decay REFERENCE DEPLOY SEEDS    the same, with 40% of the later labels flipped
//   bench_monitor speed REFERENCE DEPLOY          seconds to certify every window

#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "shiftcert/io/table.h"
#include "shiftcert/monitor/deployment_monitor.h"

namespace shiftcert {
namespace {

using Json = nlohmann::json;

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

struct Log {
  explicit Log(const std::string& path) {
    const std::vector<std::string> columns{"id", "window", "score", "prediction", "label"};
    TableReader reader = TableReader::Open(path).value();
    while (const std::optional<TableBatch> batch = reader.Next(columns).value()) {
      const std::vector<double> score = batch->Numbers(2).value();
      const std::vector<double> value = batch->Numbers(3).value();
      const std::vector<double> label = batch->Numbers(4).value();
      for (int64_t i = 0; i < batch->rows(); ++i) {
        rows.push_back({.value = value[i],
                        .confidence = value[i] == 1 ? score[i] : 1 - score[i],
                        .label = label[i],
                        .id = batch->Text(0)[i],
                        .window = batch->Text(1)[i]});
      }
      text.push_back(*batch);
    }
  }

  std::vector<TableBatch> text;
  std::vector<Prediction> rows;
};

DeploymentMonitor NewMonitor(const Log& reference, DeploymentOptions options) {
  options.windows.open_names = options.windows.kept = 100'000;
  return DeploymentMonitor::Create(reference.rows, options).value();
}

std::vector<RiskReport> Certify(DeploymentMonitor& monitor, const Log& deploy) {
  for (const auto& refusal : monitor.Observe(deploy.rows).refused) Must(refusal.why);
  monitor.CloseWindows();
  std::vector<RiskReport> reports;
  Must(monitor.ForEachReport([&](const WindowReport& report) { reports.push_back(report.all); }));
  return reports;
}

std::vector<RiskReport> Certify(const Log& reference, const Log& deploy,
                                const DeploymentOptions& options) {
  DeploymentMonitor monitor = NewMonitor(reference, options);
  return Certify(monitor, deploy);
}

DeploymentOptions Auditing(uint64_t seed) {
  return {.limit = 0.25, .audit = {.rate = 0.05, .key = {seed, 1}}, .drawn_labels_only = true};
}

// Counts and sums over windows, as means over seeds.
Json Audits(const Log& reference, const Log& deploy, int seeds) {
  const std::vector<RiskReport> informed = Certify(reference, deploy, {});
  const std::vector<RiskReport> blind = Certify(reference, deploy, {.drawn_labels_only = true});
  double covered = 0, slack = 0, far_too_low = 0, withdrawn = 0, refuted = 0, needless = 0,
         alarms = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const std::vector<RiskReport> audited = Certify(reference, deploy, Auditing(seed));
    bool ever_too_low = false;
    for (size_t w = 0; w < audited.size(); ++w) {
      const double truth = informed[w].audited->bound();
      const double bound = audited[w].audited ? audited[w].audited->bound() : 1;
      covered += bound >= truth;
      slack += bound - truth;
      const double shortfall = truth - blind[w].transferred->bound();
      ever_too_low = ever_too_low || shortfall > 0;
      far_too_low += shortfall > 0.1;
      withdrawn += shortfall > 0.1 && audited[w].withdrawn;
      refuted += shortfall > 0.1 && audited[w].refuted;
      needless += !ever_too_low && audited[w].withdrawn;
    }
    alarms += std::ranges::any_of(audited, &RiskReport::harm_alarm);
  }
  return {{"covered", covered / seeds},
          {"slack", slack / seeds},
          {"far_too_low", far_too_low / seeds},
          {"withdrawn", withdrawn / seeds},
          {"refuted", refuted / seeds},
          {"needless", needless / seeds},
          {"alarms", alarms / seeds}};
}

// A change that no score can show, from the middle of the log on.
void FlipLaterLabels(Log& log) {
  for (size_t i = log.rows.size() / 2; i < log.rows.size(); ++i) {
    if (i % 5 < 2) log.rows[i].label = 1 - log.rows[i].label;
  }
}

// The best of three. Fitting on the reference is left out, as it is for the peer.
template <class Work>
double Seconds(const Log& reference, const DeploymentOptions& options, const Work& work) {
  double best = 1e9;
  for (int run = 0; run < 3; ++run) {
    DeploymentMonitor monitor = NewMonitor(reference, options);
    const auto start = std::chrono::steady_clock::now();
    work(monitor);
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

Json Speed(const Log& reference, const Log& deploy) {
  const auto in_one_batch = [&](DeploymentMonitor& monitor) { Certify(monitor, deploy); };
  const auto row_by_row = [&](size_t threads) {
    return [&deploy, threads](DeploymentMonitor& monitor) {
      std::vector<std::jthread> workers;
      workers.reserve(threads);
      const size_t share = deploy.rows.size() / threads;
      for (size_t k = 0; k < threads; ++k) {
        workers.emplace_back([&monitor, rows = std::span(deploy.rows).subspan(k * share, share)] {
          for (const Prediction& row : rows) Must(monitor.Observe(row).status());
        });
      }
    };
  };
  // Two columns, as the peer gets them.
  std::vector<double> values(deploy.rows.size());
  std::vector<double> confidences(deploy.rows.size());
  std::ranges::transform(deploy.rows, values.begin(), &Prediction::value);
  std::ranges::transform(deploy.rows, confidences.begin(), &Prediction::confidence);
  const auto in_columns = [&](size_t windows) {
    return [&, windows](DeploymentMonitor& monitor) {
      const size_t size = values.size() / windows;
      for (size_t w = 0; w < windows; ++w) {
        const std::string name = std::to_string(w);
        const Observed outcome =
            monitor
                .ObserveColumns({.values = std::span(values).subspan(w * size, size),
                                 .confidences = std::span(confidences).subspan(w * size, size),
                                 .shared = {.window = name}})
                .value();
        for (const auto& refusal : outcome.refused) Must(refusal.why);
      }
      monitor.CloseWindows();
      Must(monitor.ForEachReport([](const WindowReport&) {}));
    };
  };
  return {{"columns_10", Seconds(reference, {}, in_columns(10))},
          {"columns_100", Seconds(reference, {}, in_columns(100))},
          {"batch", Seconds(reference, {}, in_one_batch)},
          {"batch_audited", Seconds(reference, Auditing(0), in_one_batch)},
          {"one_thread", Seconds(reference, Auditing(0), row_by_row(1))},
          {"two_threads", Seconds(reference, Auditing(0), row_by_row(2))}};
}

}  // namespace
}  // namespace shiftcert

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv, argv + argc);
    const shiftcert::Log reference(words.at(2));
    shiftcert::Log deploy(words.at(3));
    if (words[1] == "decay") FlipLaterLabels(deploy);
    std::cout << (words[1] != "speed" ? Audits(reference, deploy, std::stoi(words.at(4)))
                                      : Speed(reference, deploy))
              << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "bench_monitor: " << error.what() << '\n';
    return 2;
  }
}
