#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "per_row/layer_rules.h"

namespace shiftcert::internal {

// How the leaves of an autograd graph enter it.
struct GraphSurvey {
  std::vector<Use> uses;
  std::vector<at::Tensor> uncovered;  // Leaves that also enter where no rule applies.
  std::string batch_statistic;        // A node known to pool over the batch, if there is one.
  // Rows may be moved by their values, so what was learned about one batch may not fit the next.
  bool routes_by_value = false;
  size_t structure = 0;  // A hash of the nodes' kinds and order.
};

GraphSurvey SurveyGraph(const at::Tensor& losses);

}  // namespace shiftcert::internal
