#include "shiftcert/monitor/internal/checksum.h"

#include <boost/crc.hpp>

namespace shiftcert::internal {

// Abseil has had one only since 2023.
uint32_t Crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

}  // namespace shiftcert::internal
