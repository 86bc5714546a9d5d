#pragma once

#include <absl/status/statusor.h>
#include <nanobind/nanobind.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "columns.h"
#include "shiftcert/monitor/deployment_monitor.h"

namespace shiftcert::python {

// A prediction log, read block by block from the arrays that shiftcert._log picked out.
class LogColumns {
 public:
  // Needs the GIL; the other methods do not.
  explicit LogColumns(const nanobind::dict& columns);

  // The text of these rows lasts until the next call.
  std::vector<Prediction> AllRows();
  absl::StatusOr<Observed> ObserveIn(DeploymentMonitor& monitor);

 private:
  void ReadOutputs(size_t first, size_t count);
  void ReadBinaryScore(size_t first);
  void ReadClassScores(size_t first);
  void ReadRows(size_t first, size_t count, std::vector<Prediction>& rows);
  std::optional<Prediction> SharedFields() const;

  size_t rows_;
  std::optional<NumberColumn> prediction_, confidence_, label_, time_, score_;
  std::vector<NumberColumn> class_scores_;
  std::vector<double> classes_;  // Rising; one for each of class_scores_.
  TextColumn id_, window_, segment_, group_;

  // The block being read.
  std::vector<double> values_, confidences_, numbers_;
  std::vector<std::string_view> texts_;
};

}  // namespace shiftcert::python
