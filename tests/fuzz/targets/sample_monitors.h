#pragma once

#include "shiftcert/monitor/deployment_monitor.h"

namespace shiftcert::fuzz {

// Between them they have each way to make windows, each view, segments, audits and lost rows.
inline constexpr int kSampleMonitors = 4;

// A small monitor with forgotten, kept and open windows. Replicas of one kind can be merged, unless
// its windows go by rows.
DeploymentMonitor SampleMonitor(int kind, int replica);

// Sends a few rows, of which one is bad, and then some of the labels that the monitor asks for.
void SendTraffic(DeploymentMonitor& monitor, int window, int replica);

}  // namespace shiftcert::fuzz
