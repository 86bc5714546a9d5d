#pragma once

#include "report/digest.h"
#include "report/page.h"

namespace shiftcert::cli {

// The assumptions, the meaning of the report's words, and the recorded files.
void WriteAppendix(const Digest& digest, Page& page);

}  // namespace shiftcert::cli
