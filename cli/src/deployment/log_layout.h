#pragma once

#include <map>
#include <string>
#include <vector>

#include "deployment/log_format.h"

namespace shiftcert::cli {

inline constexpr int kAbsent = -1;

inline std::string Or(const std::string& name, const char* fallback) {
  return name.empty() ? fallback : name;
}

// Which column of a table holds what, as positions in `columns`.
struct LogFormat::Layout {
  Wanted wanted;
  std::vector<std::string> columns;
  int id = kAbsent, window = kAbsent, time = kAbsent, label = kAbsent, segment = kAbsent;
  int group = kAbsent, prediction = kAbsent, score = kAbsent, confidence = kAbsent;
  std::vector<int> class_scores;
  std::vector<double> classes;  // One for each of class_scores.

  // How the table has spelled each predicted class so far.
  mutable std::map<double, std::string> spellings;

  bool has_scores() const { return score != kAbsent || confidence != kAbsent || !classes.empty(); }
};

}  // namespace shiftcert::cli
