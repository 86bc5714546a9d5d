#pragma once

#include <string>

#include "shiftcert/core/certificate.h"

namespace shiftcert {

// The certificate in plain words: its statement, grade, terms and assumptions.
std::string ToText(const Certificate& certificate);

namespace internal {

// Four decimals, or four digits of a smaller number, rounded up: a printed bound is a bound too.
std::string BoundText(double bound);
// Such as "with probability 95%".
std::string ScopeText(const Certificate& certificate);
// Such as "held-out loss 0.1200 + sampling 0.0100".
std::string TermsText(const Certificate& certificate);

}  // namespace internal
}  // namespace shiftcert
