#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shiftcert::internal {

inline constexpr int64_t kLargestLevel = 127;
inline constexpr int64_t kMostLevels = int64_t{1} << 26;

// An adaptive arithmetic code for a known number of integers in [-max_level, max_level]. No word
// is a prefix of another, which is what the Occam bound needs.
std::string EncodeLevels(std::span<const int64_t> levels, int64_t max_level);

// Refuses bytes that are not a word of the code.
absl::StatusOr<std::vector<int64_t>> DecodeLevels(std::string_view word, int64_t count,
                                                  int64_t max_level);

}  // namespace shiftcert::internal
