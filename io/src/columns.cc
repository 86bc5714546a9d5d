#include "shiftcert/io/columns.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/io/table.h"

namespace shiftcert {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// Nothing if every cell is missing.
std::optional<bool> MostlyText(std::span<const std::string_view> cells) {
  int present = 0;
  int numbers = 0;
  for (const std::string_view cell : cells) {
    if (IsMissingCell(cell)) continue;
    std::string digits(cell);
    std::erase(digits, ',');
    double ignored = 0;
    numbers += absl::SimpleAtod(digits, &ignored);
    if (++present == 200) break;
  }
  return present == 0 ? std::nullopt : std::optional(2 * numbers < present);
}

class ColumnBuilder {
 public:
  absl::Status Append(const TableBatch& batch, int index, TableColumn& column) {
    if (!is_text_) is_text_ = MostlyText(batch.Text(index));
    column.is_text = is_text_.value_or(false);
    if (!column.is_text) {
      SHIFTCERT_ASSIGN_OR_RETURN(const std::vector<double> numbers, batch.Numbers(index));
      column.values.insert(column.values.end(), numbers.begin(), numbers.end());
      return absl::OkStatus();
    }
    for (const std::string_view cell : batch.Text(index)) {
      if (IsMissingCell(cell)) {
        column.values.push_back(kMissing);
        continue;
      }
      const auto [entry, added] = codes_.try_emplace(std::string(cell), codes_.size());
      if (added) column.categories.push_back(entry->first);
      column.values.push_back(entry->second);
    }
    return absl::OkStatus();
  }

 private:
  std::optional<bool> is_text_;
  std::unordered_map<std::string, double> codes_;
};

}  // namespace

absl::StatusOr<std::vector<TableColumn>> ReadColumns(const std::string& path,
                                                     std::vector<std::string> columns) {
  SHIFTCERT_ASSIGN_OR_RETURN(TableReader reader,
                             TableReader::Open(path, {.expected_columns = columns}));
  if (columns.empty()) {
    columns = reader.columns();
    std::erase(columns, "");
  }
  std::vector<TableColumn> table;
  for (const std::string& name : columns) {
    SHIFTCERT_RETURN_IF_ERROR(reader.Require(name));
    table.push_back({.name = name});
  }
  std::vector<ColumnBuilder> builders(columns.size());
  while (true) {
    SHIFTCERT_ASSIGN_OR_RETURN(const std::optional<TableBatch> batch, reader.Next(columns));
    if (!batch) return table;
    for (int i = 0; i < std::ssize(table); ++i) {
      SHIFTCERT_RETURN_IF_ERROR(builders[i].Append(*batch, i, table[i]));
    }
  }
}

}  // namespace shiftcert
