#include "sample_monitors.h"

#include <string>
#include <vector>

#include "target.h"

namespace shiftcert::fuzz {
namespace {

constexpr int kWindowRows = 8;

Prediction Row(int i) {
  return {.value = i % 2 * 1.0,
          .confidence = 0.55 + i % 43 / 100.0,
          .label = (i + (i % 5 == 0)) % 2 * 1.0,
          .group = i % 3 == 0 ? "south" : "north"};
}

DeploymentOptions OptionsOf(int kind) {
  DeploymentOptions options{.limit = 0.3, .cells = 2, .windows = {.kept = 2, .label_wait = 1}};
  if (kind < 3) options.audit = {.rate = 0.4, .key = {1, 2}};
  if (kind == 1) {
    options.segments = {"north"};
    options.audit.min_segment_labels = 1;
    options.windows.seconds = 100;
    options.windows.grace_seconds = 0;
  } else if (kind == 2) {
    options.loss = DeploymentLoss::kClippedAbsolute;
    options.loss_range = {0, 2};
    options.view = DeploymentView::kGroup;
    options.residual = 0.01;
  } else if (kind == 3) {
    options.windows.rows = kWindowRows + 1;
  }
  return options;
}

}  // namespace

void SendTraffic(DeploymentMonitor& monitor, int window, int replica) {
  const std::string name = absl::StrCat("w", window);
  for (int i = 0; i <= kWindowRows; ++i) {
    const std::string id = absl::StrCat(replica, window, i);
    Prediction row = Row(i);
    row.time = 1e9 + 100 * window;
    row.id = id;
    row.window = name;
    row.segment = row.group;
    if (monitor.options().audit.rate > 0) row.label = Prediction::kUnknown;
    if (i == kWindowRows) row.confidence = 7;
    monitor.Observe(row).IgnoreError();
  }
  for (const LabelRequest& request : monitor.LabelRequests()) {
    if (!request.id.ends_with('1')) monitor.Label(request.id, 1, request.window).IgnoreError();
  }
}

DeploymentMonitor SampleMonitor(int kind, int replica) {
  std::vector<Prediction> reference(300);
  for (int i = 0; i < std::ssize(reference); ++i) {
    reference[i] = Row(i);
    if (kind == 1) reference[i].segment = reference[i].group;
  }
  DeploymentMonitor monitor = Sure(DeploymentMonitor::Create(reference, OptionsOf(kind)));
  for (int window = 0; window < 4; ++window) SendTraffic(monitor, window, replica);
  return monitor;
}

}  // namespace shiftcert::fuzz
