#include "shiftcert/core/certificate.h"

#include <algorithm>

namespace shiftcert {

double Certificate::bound() const { return std::min(value_, claim_.trivial_bound()); }

Grade Certificate::grade() const {
  Grade grade = Grade::kCertified;
  for (const Input& input : inputs_) {
    if (input.evidence == Evidence::kEstimated) return Grade::kEstimate;
    if (input.evidence == Evidence::kDeclared) grade = Grade::kConditional;
  }
  for (const Assumption& assumption : assumptions_) {
    if (assumption.standing == Standing::kRefuted) return Grade::kEstimate;
    if (assumption.standing == Standing::kDeclared) grade = Grade::kConditional;
  }
  return grade;
}

double Certificate::delta() const {
  double delta = 0;
  for (const Input& input : inputs_) delta += input.delta;
  return std::min(delta, 1.0);
}

}  // namespace shiftcert
