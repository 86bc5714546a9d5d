#pragma once

#include <vector>

#include "report/digest.h"
#include "report/page.h"

namespace shiftcert::cli {

// One sentence for the windows and one for the other certificates, each with its small print.
// No estimate has a say in either.
std::vector<Styled> Verdict(const Digest& digest);

}  // namespace shiftcert::cli
