#pragma once

#include <string>
#include <vector>

#include "validity/frame/scenario.h"

namespace shiftcert::validity {

// A classifier under label shift, whose risk is carried across the shift that InferClassMix finds.
struct LabelShift {
  std::string name;
  std::vector<Aim> aims;  // "class_mix" and "carried".
  // For each class, the law of its prediction.
  std::vector<std::vector<double>> confusion;
  std::vector<double> training_mix;
  std::vector<double> deployment_mix;
  int64_t held_out_rows = 0;
  int64_t deployment_rows = 0;
};

Scenario ScenarioOf(const LabelShift& shift);

}  // namespace shiftcert::validity
