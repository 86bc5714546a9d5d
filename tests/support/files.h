#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace shiftcert::test {

// A file of the project, by its path from the project's root.
std::filesystem::path SourcePath(std::string_view relative);
// A program that the build made.
std::string ProgramPath(std::string_view name);

std::string Contents(const std::filesystem::path& path);

// A fresh folder, removed with its contents at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string Path(std::string_view name = "") const { return path_ / name; }
  // Returns the new file's path.
  std::string Write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace shiftcert::test
