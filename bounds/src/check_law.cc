#include "check_law.h"

#include <absl/strings/str_cat.h>

#include <cmath>

namespace shiftcert::bounds {

double CheckLaw(Check& check, std::string_view name, std::span<const double> law) {
  double sum = 0;
  for (size_t i = 0; i < law.size(); ++i) {
    if (!(law[i] >= 0)) {
      check.Probability(absl::StrCat(name, "[", i, "]"), law[i]);
      return 1;
    }
    sum += law[i];
  }
  check.That(std::abs(sum - 1) <= 1e-6, name, "sum to 1", sum);
  return sum;
}

}  // namespace shiftcert::bounds
