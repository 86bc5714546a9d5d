#pragma once

#include <string_view>

#include "numerics.h"
#include "shiftcert/bounds/tail_gap.h"

namespace shiftcert::bounds {

inline Check CheckSetting(std::string_view function, const Renyi2Setting& setting) {
  return Check(function)
      .Positive("sigma2", setting.sigma2)
      .AtLeast("rows", setting.rows, 1)
      .NonNegative("renyi2_shift", setting.renyi2_shift)
      .NonNegative("renyi2_information", setting.renyi2_information);
}

// At least R(nats).
inline double Radius(const Renyi2Setting& setting, double nats) {
  return SubGaussianRadius(setting.sigma2, setting.renyi2_shift + NatsPerRow(nats, setting.rows));
}

}  // namespace shiftcert::bounds
