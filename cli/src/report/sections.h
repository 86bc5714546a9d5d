#pragma once

#include <absl/status/status.h>

#include "report/digest.h"
#include "report/page.h"

namespace shiftcert::cli {

// Every list and every piece of users' text is capped, which keeps the page under 1 MB.
absl::Status WriteReport(const Digest& digest, Page& page);

}  // namespace shiftcert::cli
