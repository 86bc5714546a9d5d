#include "log_columns.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::python {
namespace {

namespace nb = nanobind;

constexpr size_t kBlockRows = 4096;

std::optional<NumberColumn> Numbers(const nb::dict& columns, const char* name) {
  if (!columns.contains(name)) return std::nullopt;
  return NumberColumn(nb::cast<Array>(columns[name]));
}

TextColumn Text(const nb::dict& columns, const char* name) {
  return TextColumn(columns.contains(name) ? nb::object(columns[name]) : nb::str(""));
}

bool IsProbability(double score) { return score >= 0 && score <= 1; }

}  // namespace

LogColumns::LogColumns(const nb::dict& columns)
    : rows_(nb::cast<size_t>(columns["rows"])),
      prediction_(Numbers(columns, "prediction")),
      confidence_(Numbers(columns, "confidence")),
      label_(Numbers(columns, "label")),
      time_(Numbers(columns, "time")),
      score_(Numbers(columns, "score")),
      id_(Text(columns, "id")),
      window_(Text(columns, "window")),
      segment_(Text(columns, "segment")),
      group_(Text(columns, "group")) {
  bool fits = id_.Fits(rows_) && window_.Fits(rows_) && segment_.Fits(rows_) && group_.Fits(rows_);
  for (const auto* column : {&prediction_, &confidence_, &label_, &time_, &score_}) {
    fits = fits && (!*column || (*column)->size() == rows_);
  }
  using ClassScores = std::vector<std::pair<double, Array>>;
  for (const auto& [name, scores] : nb::cast<ClassScores>(columns["class_scores"])) {
    classes_.push_back(name);
    fits = class_scores_.emplace_back(scores).size() == rows_ && fits;
  }
  if (!fits) throw nb::value_error("the log's columns must all have the same length");
}

// A score that is no probability becomes the confidence, for the monitor to refuse.
void LogColumns::ReadBinaryScore(size_t first) {
  score_->Read(first, confidences_);
  for (size_t i = 0; i < values_.size(); ++i) {
    const double score = confidences_[i];
    if (!prediction_) values_[i] = score >= 0.5 ? 1 : 0;
    if (std::isnan(score) || (values_[i] != 0 && values_[i] != 1)) {
      values_[i] = Prediction::kUnknown;
    } else if (values_[i] == 0 && IsProbability(score)) {
      confidences_[i] = 1 - score;
    }
  }
}

void LogColumns::ReadClassScores(size_t first) {
  std::vector<double> improper(values_.size(), 0);
  for (size_t k = 0; k < classes_.size(); ++k) {
    class_scores_[k].Read(first, numbers_);
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!IsProbability(numbers_[i])) improper[i] = numbers_[i];
      // Ties go to the lesser class.
      if (prediction_ ? values_[i] == classes_[k] : k == 0 || numbers_[i] > confidences_[i]) {
        values_[i] = classes_[k];
        confidences_[i] = numbers_[i];
      }
    }
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    if (improper[i] != 0) confidences_[i] = improper[i];
    if (std::isnan(confidences_[i])) values_[i] = Prediction::kUnknown;
  }
}

void LogColumns::ReadOutputs(size_t first, size_t count) {
  values_.assign(count, Prediction::kUnknown);
  confidences_.assign(count, Prediction::kUnknown);
  numbers_.resize(count);
  texts_.resize(count);
  if (prediction_) prediction_->Read(first, values_);
  if (confidence_) confidence_->Read(first, confidences_);
  if (score_) ReadBinaryScore(first);
  if (!classes_.empty()) ReadClassScores(first);
}

void LogColumns::ReadRows(size_t first, size_t count, std::vector<Prediction>& rows) {
  ReadOutputs(first, count);
  rows.resize(count);
  for (size_t i = 0; i < count; ++i) rows[i] = {.value = values_[i], .confidence = confidences_[i]};
  if (label_) {
    label_->Read(first, numbers_);
    for (size_t i = 0; i < count; ++i) rows[i].label = numbers_[i];
  }
  if (time_) {
    time_->Read(first, numbers_);
    // To the monitor NaN means now, but a gap in a column of times is a fault.
    for (size_t i = 0; i < count; ++i) {
      rows[i].time =
          std::isnan(numbers_[i]) ? std::numeric_limits<double>::infinity() : numbers_[i];
    }
  }
  for (const auto& [column, field] :
       {std::pair(&id_, &Prediction::id), std::pair(&window_, &Prediction::window),
        std::pair(&segment_, &Prediction::segment), std::pair(&group_, &Prediction::group)}) {
    column->Read(first, texts_);
    for (size_t i = 0; i < count; ++i) rows[i].*field = texts_[i];
  }
}

std::vector<Prediction> LogColumns::AllRows() {
  std::vector<Prediction> rows;
  ReadRows(0, rows_, rows);
  return rows;
}

// What all rows have in common, if they differ only in the model's output.
std::optional<Prediction> LogColumns::SharedFields() const {
  if (label_ || time_ || !id_.constant() || !window_.constant() || !segment_.constant() ||
      !group_.constant()) {
    return std::nullopt;
  }
  return Prediction{.id = *id_.constant(),
                    .window = *window_.constant(),
                    .segment = *segment_.constant(),
                    .group = *group_.constant()};
}

absl::StatusOr<Observed> LogColumns::ObserveIn(DeploymentMonitor& monitor) {
  const std::optional<Prediction> shared = SharedFields();
  Observed all;
  std::vector<Prediction> rows;
  for (size_t first = 0; first < rows_; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows_ - first);
    Observed block;
    if (shared) {
      ReadOutputs(first, count);
      SHIFTCERT_ASSIGN_OR_RETURN(
          block, monitor.ObserveColumns(
                     {.values = values_, .confidences = confidences_, .shared = *shared}));
    } else {
      ReadRows(first, count, rows);
      block = monitor.Observe(rows);
    }
    for (const size_t row : block.drawn) all.drawn.push_back(first + row);
    for (auto& [row, why] : block.refused) all.refused.push_back({first + row, std::move(why)});
  }
  return all;
}

}  // namespace shiftcert::python
