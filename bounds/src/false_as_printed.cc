#include "shiftcert/bounds/internal/false_as_printed.h"

#include <cmath>
#include <string_view>

#include "equation22.h"
#include "renyi2_setting.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds::false_as_printed {
namespace {

absl::StatusOr<double> TwoRadii(std::string_view function, const Renyi2Setting& setting,
                                double delta, double multiple) {
  SHIFTCERT_RETURN_IF_ERROR(CheckSetting(function, setting).Delta("delta", delta).status());
  const double nats = std::log(4) - std::log(delta);
  return Radius(setting, nats) + Radius(setting, setting.renyi2_information + multiple * nats);
}

}  // namespace

absl::StatusOr<double> Equation19(const Renyi2Setting& setting, double delta) {
  return TwoRadii("Equation19", setting, delta, 3);
}

absl::StatusOr<double> Equation55(const Renyi2Setting& setting, double delta) {
  SHIFTCERT_RETURN_IF_ERROR(CheckSetting("Equation55", setting).Delta("delta", delta).status());
  return Radius(setting, std::log(2) - std::log(delta));
}

absl::StatusOr<double> Equation58(const Renyi2Setting& setting, double delta) {
  return TwoRadii("Equation58", setting, delta, 2);
}

absl::StatusOr<double> Equation23(double sigma2, double gamma, const RowProfile& stability,
                                  double delta) {
  SHIFTCERT_RETURN_IF_ERROR(Check("Equation23")
                                .Positive("sigma2", sigma2)
                                .NonNegative("gamma", gamma)
                                .Profile("stability", stability)
                                .Delta("delta", delta)
                                .status());
  return Equation22(sigma2, gamma, stability, delta / 2, std::sqrt(gamma) / 2);
}

}  // namespace shiftcert::bounds::false_as_printed
