#pragma once

#include <string>

#include "shiftcert/core/certificate.h"

namespace shiftcert {

// The certificate in plain words: its statement, grade, terms and assumptions.
std::string ToText(const Certificate& certificate);

}  // namespace shiftcert
