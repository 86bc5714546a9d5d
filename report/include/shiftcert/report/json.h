#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <span>
#include <string>

#include "shiftcert/core/certificate.h"

namespace shiftcert {

// One line of JSON in the versioned format of docs/reports.md.
std::string ToJson(const Certificate& certificate);

// Writes JSON Lines, one certificate each, replacing the file atomically.
absl::Status WriteCertificates(const std::filesystem::path& path,
                               std::span<const Certificate> certificates);

}  // namespace shiftcert
