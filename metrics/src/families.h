#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "shiftcert/core/snapshot.h"

namespace shiftcert::internal {

// Whatever text the readings hold, the result parses: one bad line would fail a whole scrape.
std::vector<prometheus::MetricFamily> ToFamilies(const Snapshot& snapshot);

}  // namespace shiftcert::internal
