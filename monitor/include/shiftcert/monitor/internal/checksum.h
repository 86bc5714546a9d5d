#pragma once

#include <cstdint>
#include <string_view>

namespace shiftcert::internal {

// The CRC-32C of RFC 3720, which stored files carry.
uint32_t Crc32c(std::string_view bytes);

}  // namespace shiftcert::internal
