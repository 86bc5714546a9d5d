#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common.h"
#include "finding.h"
#include "samples/sample.h"
#include "shiftcert/estimators/estimate.h"

// What estimating information and divergence have in common.
namespace shiftcert::estimators {

// Methods are compared on at most this many rows of a sample.
inline constexpr int kRowsForChoosing = 20000;

// Runs one method on two samples: x and y, or p and q.
using Estimator = std::function<absl::StatusOr<Finding>(Method, const Sample&, const Sample&,
                                                        const EstimateOptions&)>;

struct Choice {
  Method method = Method::kAuto;
  std::string reason;
  std::optional<Finding> finding;  // If it has already run on all the rows.
  std::vector<std::string> warnings;
};

// Runs the chosen method, and adds the interval and the columns' parts that `options` ask for.
// `paired` samples have the same rows; others have the same columns.
absl::StatusOr<Estimate> Complete(const Estimator& estimator, Choice choice, const Sample& first,
                                  const Sample& second, bool paired,
                                  const EstimateOptions& options);

// Every method misses what it cannot express, so one that finds clearly more is believed.
inline bool ClearlyAbove(const Finding& challenger, const Finding& holder) {
  return challenger.value - holder.value > 2.5 * std::max(challenger.noise, holder.noise);
}

void CheckRows(Check& check, std::string_view name, const Rows& rows,
               const EstimateOptions& options);
Check CheckOptions(std::string_view function, const EstimateOptions& options);

// Keeps a failed allocation, or an exception of the progress callback, from reaching the host.
template <class Function>
auto Guarded(std::string_view name, const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& error) {
    return absl::ResourceExhaustedError(std::string(name) + ": stopped by " + error.what());
  }
}

}  // namespace shiftcert::estimators
