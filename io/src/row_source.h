#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "byte_stream.h"
#include "shiftcert/io/table.h"

namespace shiftcert::internal {

inline constexpr size_t kMaxRowBytes = 4 << 20;
inline constexpr size_t kMaxColumns = 20'000;

// For each column, the decimal mark that some batch of the table has used, or 0.
using DecimalMarks = std::vector<std::atomic<char>>;

// A batch's cells, as text whatever the format, so that every format is read alike.
struct Cells {
  std::string file;
  std::vector<std::string> names;
  std::vector<std::vector<std::string_view>> columns;
  std::vector<int64_t> row_numbers;
  bool semicolons = false;  // Files separated so write decimal commas.
  std::shared_ptr<DecimalMarks> marks;
  std::vector<std::shared_ptr<const void>> owners;
};

class RowSource {
 public:
  virtual ~RowSource() = default;
  const std::vector<std::string>& columns() const { return columns_; }

  // Fills the columns that `cells` names and the row numbers. False at the end of the table.
  virtual absl::StatusOr<bool> Next(Cells& cells) = 0;

  std::shared_ptr<DecimalMarks> marks;
  // The keys of the columns that a caller was told are absent. They must not turn up later.
  std::set<std::string> denied;

 protected:
  std::vector<std::string> columns_;
};

using RowSourceOr = absl::StatusOr<std::unique_ptr<RowSource>>;
RowSourceOr OpenCsv(std::unique_ptr<ByteStream> bytes, const TableOptions& options);
RowSourceOr OpenJsonLines(std::unique_ptr<ByteStream> bytes, const TableOptions& options);
RowSourceOr OpenParquet(std::unique_ptr<ByteStream> bytes);

// Lower case and trimmed, with underscores for spaces and hyphens.
std::string ColumnKey(std::string_view name);
// The position of `name`, or -1. Fails if several columns match equally well.
absl::StatusOr<int> FindColumn(std::span<const std::string> columns, std::string_view name,
                               std::string_view file);
// Quoted and cut short, with control characters escaped, for a message.
std::string Quoted(std::string_view text);

}  // namespace shiftcert::internal
