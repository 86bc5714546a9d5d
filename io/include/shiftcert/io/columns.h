#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace shiftcert {

// A whole column in memory.
struct TableColumn {
  std::string name;
  // One per row, with NaN for a missing value. In a text column they are indices into
  // `categories`.
  std::vector<double> values;
  bool is_text = false;
  std::vector<std::string> categories;  // In order of first appearance.
};

// Reads the named columns, or every named column of the file if `columns` is empty. A column is
// text if most of its first values are no numbers; otherwise a value that is no number is an error.
absl::StatusOr<std::vector<TableColumn>> ReadColumns(const std::string& path,
                                                     std::vector<std::string> columns = {});

}  // namespace shiftcert
