#pragma once

#include <string>

#include "shiftcert/core/certificate.h"

namespace shiftcert::internal {

// Such as "The risk of these weights in deployment is at most 0.1502, with probability 95%",
// without a full stop.
std::string StatementText(const Claim& claim, double bound, Grade grade, double delta);

}  // namespace shiftcert::internal
