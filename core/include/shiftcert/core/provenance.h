#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shiftcert {

enum class FileRole { kData, kModel };

inline std::string_view Name(FileRole role) { return role == FileRole::kData ? "data" : "model"; }

struct FileHash {
  FileRole role = FileRole::kData;
  std::string name;    // Without its folder. For readers only: files are matched by content.
  std::string sha256;  // 64 digits, in lower case.

  bool operator==(const FileHash&) const = default;
};

// What a certificate is about, in its issuer's word. None of it affects the bound.
struct Provenance {
  std::vector<FileHash> files;
  std::optional<int64_t> step;  // The steps of training so far.

  bool operator==(const Provenance&) const = default;
};

}  // namespace shiftcert
