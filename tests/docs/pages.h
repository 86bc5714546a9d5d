#pragma once

#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace shiftcert::test {

using Lines = std::vector<std::string>;

inline Lines LinesOf(const std::string& text) { return absl::StrSplit(text, '\n'); }

// The files below a folder of the project, as paths from the project's root.
inline std::vector<std::string> FilesIn(std::string_view folder, std::string_view extension) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath(folder))) {
    if (entry.path().extension() != extension) continue;
    files.push_back(std::filesystem::relative(entry.path(), SourcePath("")));
  }
  std::ranges::sort(files);
  return files;
}

inline std::vector<std::string> Pages() {
  std::vector<std::string> pages = FilesIn("docs", ".md");
  pages.emplace_back("README.md");
  return pages;
}

inline std::vector<Lines> CodeBlocks(const std::string& page, const std::string& language) {
  std::vector<Lines> blocks;
  bool inside = false;
  for (const std::string& line : LinesOf(Contents(SourcePath(page)))) {
    if (line.starts_with("```")) {
      inside = line == "```" + language;
      if (inside) blocks.emplace_back();
    } else if (inside) {
      blocks.back().push_back(line);
    }
  }
  return blocks;
}

}  // namespace shiftcert::test
