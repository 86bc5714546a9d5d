#include "common.h"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>

namespace shiftcert::estimators {
namespace {

namespace policies = boost::math::policies;
using Quiet = policies::policy<
    policies::pole_error<policies::ignore_error>, policies::domain_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>, policies::promote_double<false>>;

}  // namespace

double LogGamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double Digamma(double x) { return boost::math::digamma(x, Quiet()); }

double NormalQuantile(double probability) {
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, Quiet());
}

double StudentQuantile(double probability, double degrees) {
  return quantile(boost::math::students_t_distribution<double, Quiet>(degrees), probability);
}

}  // namespace shiftcert::estimators
