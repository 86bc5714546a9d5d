#include "shiftcert/bounds/erm_excess.h"

#include <cmath>

#include "renyi2_setting.h"
#include "search.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

// `share` of delta goes to the best hypothesis.
Theorem9Bound AtSplit(const Renyi2Setting& setting, double delta, double share) {
  const double log_delta = std::log(delta);
  const double best = Radius(setting, -2 * (log_delta + std::log(share)));
  const double chosen =
      Radius(setting, setting.renyi2_information - 3 * (log_delta + std::log1p(-share)));
  return {.value = best + chosen, .best_radius = best, .chosen_radius = chosen};
}

}  // namespace

absl::StatusOr<Theorem9Bound> Theorem9Excess(const Renyi2Setting& setting, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckSetting("Theorem9Excess", setting).Delta("delta", delta).status());
  return AtSplit(setting, delta, 0.5);
}

absl::StatusOr<Theorem9Bound> Theorem9ExcessBestSplit(const Renyi2Setting& setting, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(
      CheckSetting("Theorem9ExcessBestSplit", setting).Delta("delta", delta).status());
  const auto value = [&](double share) { return AtSplit(setting, delta, share).value; };
  return AtSplit(setting, delta, Minimise(value, 0, 1).at);
}

}  // namespace shiftcert::bounds
