#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace shiftcert::internal {

enum class Readers { kAsUmaskAllows, kOwner };

// Where `path` leads once links are followed, whether or not a file is there yet.
std::filesystem::path LinkTarget(std::filesystem::path path);

// Replaces `path` with `bytes`, durably. After any failure or crash it holds the old content or
// the new, never a mixture. `readers` holds for the draft too, which a crash can leave behind.
absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes,
                                 Readers readers = Readers::kAsUmaskAllows);

// Refuses a file longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, int64_t max_bytes);

}  // namespace shiftcert::internal
