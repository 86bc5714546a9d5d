#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shiftcert {
namespace internal {
struct Cells;
class RowSource;
}  // namespace internal

// Some consecutive rows of a table. Columns are numbered as they were asked for.
class TableBatch {
 public:
  int64_t rows() const;

  // Without surrounding spaces. An empty cell, or a null, is "". Valid while the batch lives.
  std::span<const std::string_view> Text(int column) const;
  // Finite numbers, with NaN for a missing value. Decimal commas are read where unambiguous.
  absl::StatusOr<std::vector<double>> Numbers(int column) const;
  // Seconds since 1970, with NaN for a missing value. A time without an offset is UTC.
  absl::StatusOr<std::vector<double>> Times(int column) const;

  // "<file>, row 7", counting from the top of the file as a spreadsheet would.
  std::string Where(int64_t row) const;
  // "<file>, row 7, column 'score': must <rule>; got '<value>'"
  absl::Status Fault(int column, int64_t row, std::string_view rule) const;

 private:
  friend class TableReader;
  explicit TableBatch(std::shared_ptr<const internal::Cells> cells) : cells_(std::move(cells)) {}

  std::shared_ptr<const internal::Cells> cells_;
};

struct TableOptions {
  // Names that the header is likely to hold. They tell it from a title above it.
  std::vector<std::string> expected_columns;
  // Added to row numbers in messages, for bytes cut from the middle of a file.
  int64_t row_offset = 0;
  // After decompression; 0 means no limit.
  int64_t max_bytes = 0;
};

// Streams CSV, TSV, JSON Lines (plain or compressed) and Parquet in constant memory. The format is
// told from the content. Only blank rows and a title above the header are passed over; any other
// row that cannot be read is an error. Not thread-safe.
class TableReader {
 public:
  // "-" is standard input.
  static absl::StatusOr<TableReader> Open(const std::string& path, const TableOptions& = {});
  static absl::StatusOr<TableReader> FromBytes(std::string name, std::string bytes,
                                               const TableOptions& = {});

  TableReader(TableReader&&) noexcept;
  TableReader& operator=(TableReader&&) noexcept;
  ~TableReader();

  const std::string& name() const { return name_; }
  // For JSON Lines, the keys of the first megabyte.
  const std::vector<std::string>& columns() const;
  // Names match whatever their case, and a space or hyphen matches an underscore. If a key of JSON
  // Lines turns up after this has denied it, Next fails.
  bool Has(std::string_view column) const;
  // Fails with the list of columns, and with `advice` if there is any.
  absl::Status Require(std::string_view column, std::string_view advice = "") const;

  // The next rows, or nothing at the end. Pass the same columns each time. One that the table
  // lacks reads as missing. After a failure, every call fails in the same way.
  absl::StatusOr<std::optional<TableBatch>> Next(std::span<const std::string> columns);

 private:
  TableReader(std::string name, std::unique_ptr<internal::RowSource> source);

  absl::StatusOr<std::optional<TableBatch>> Read();

  std::string name_;
  std::unique_ptr<internal::RowSource> source_;
  std::optional<std::vector<std::string>> wanted_;
  absl::Status failure_;
};

// True for "", NA, N/A, #N/A, NaN, null and None, in any case.
bool IsMissingCell(std::string_view text);

}  // namespace shiftcert
