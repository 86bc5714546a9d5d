#include "shiftcert/estimators/divergence.h"

#include <absl/strings/str_cat.h>

namespace shiftcert::estimators {

std::string Divergence::name() const {
  if (family_ == Family::kChiSquared) return "chi-squared";
  if (family_ == Family::kTotalVariation) return "total variation";
  return order_ == 1 ? "KL" : absl::StrCat("Renyi-", order_);
}

}  // namespace shiftcert::estimators
