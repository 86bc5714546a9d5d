#pragma once

#include <string_view>

namespace shiftcert {

// The version of the linked library, such as "0.1.0".
std::string_view LibraryVersion();

}  // namespace shiftcert
