#include "shiftcert/core/version.h"

namespace shiftcert {

std::string_view LibraryVersion() { return SHIFTCERT_VERSION; }

}  // namespace shiftcert
