#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace shiftcert::deployment {

static_assert(std::endian::native == std::endian::little, "hashes and states are little-endian");

// SipHash-2-4, a pseudorandom function. Abseil's hashes differ from one process to the next.
inline uint64_t KeyedHash(const std::array<uint64_t, 2>& key, std::string_view text) {
  uint64_t a = key[0] ^ 0x736f6d6570736575;
  uint64_t b = key[1] ^ 0x646f72616e646f6d;
  uint64_t c = key[0] ^ 0x6c7967656e657261;
  uint64_t d = key[1] ^ 0x7465646279746573;
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      a += b, b = std::rotl(b, 13) ^ a, a = std::rotl(a, 32);
      c += d, d = std::rotl(d, 16) ^ c;
      a += d, d = std::rotl(d, 21) ^ a;
      c += b, b = std::rotl(b, 17) ^ c, c = std::rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) { d ^= word, rounds(2), a ^= word; };
  size_t at = 0;
  for (uint64_t word = 0; at + 8 <= text.size(); at += 8) {
    std::memcpy(&word, &text[at], 8);
    absorb(word);
  }
  uint64_t last = uint64_t{text.size()} << 56;
  for (; at < text.size(); ++at) last |= uint64_t{static_cast<uint8_t>(text[at])} << 8 * (at % 8);
  absorb(last);
  c ^= 0xff;
  rounds(4);
  return a ^ b ^ c ^ d;
}

}  // namespace shiftcert::deployment
