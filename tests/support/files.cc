#include "support/files.h"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "shiftcert/core/internal/files.h"
#include "support/status.h"

namespace shiftcert::test {

std::filesystem::path SourcePath(std::string_view relative) {
  return std::filesystem::path(SHIFTCERT_SOURCE_DIR) / relative;
}

std::string ProgramPath(std::string_view name) {
  return std::filesystem::path(SHIFTCERT_PROGRAM_DIR) / name;
}

std::string Contents(const std::filesystem::path& path) {
  return Must(internal::ReadFile(path, int64_t{1} << 30));
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "shiftcert-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::Write(std::string_view name, std::string_view bytes) const {
  std::ofstream(Path(name), std::ios::binary) << bytes;
  return Path(name);
}

}  // namespace shiftcert::test
