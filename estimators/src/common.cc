#include "common.h"

#include <boost/math/special_functions/digamma.hpp>

namespace shiftcert::estimators {

double LogGamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double Digamma(double x) {
  namespace policies = boost::math::policies;
  using Quiet = policies::policy<
      policies::pole_error<policies::ignore_error>, policies::domain_error<policies::ignore_error>,
      policies::overflow_error<policies::ignore_error>, policies::promote_double<false>>;
  return boost::math::digamma(x, Quiet());
}

}  // namespace shiftcert::estimators
