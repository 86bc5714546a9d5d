#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "arrow_status.h"
#include "row_source.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/io/table.h"

namespace shiftcert {
namespace internal {
namespace {

absl::Status Unreadable(std::string_view file, std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", file, ": ", why));
}

RowSourceOr OpenByContent(std::unique_ptr<ByteStream> bytes, const TableOptions& options) {
  const std::string file = bytes->name();
  const std::string_view start =
      absl::StripLeadingAsciiWhitespace(bytes->pending()).substr(0, 1024);
  try {
    if (start.starts_with("PAR1") && start.size() > 4 && !absl::ascii_isprint(start[4])) {
      return OpenParquet(std::move(bytes));
    }
    if (start.starts_with("{")) return OpenJsonLines(std::move(bytes), options);
    if (start.starts_with("PK\3\4") || start.starts_with("\xd0\xcf\x11\xe0")) {
      return Unreadable(file, "it is a spreadsheet or a zip archive; save the table as CSV");
    }
    if (start.starts_with("[") && absl::StripAsciiWhitespace(start.substr(1)).starts_with("{")) {
      return Unreadable(file, "it is a JSON array; write JSON Lines, one object per line");
    }
    if ((start.starts_with("//") || start.starts_with("#")) && absl::StrContains(start, "\n{\"")) {
      return Unreadable(file, "JSON Lines cannot have comments; remove the first line");
    }
    if (start.starts_with("```")) return Unreadable(file, "remove the ``` lines around the table");
    if (start.find('\0') != std::string_view::npos) {
      return Unreadable(file, "it is binary, or UTF-16 without a byte-order mark; save as UTF-8");
    }
    return OpenCsv(std::move(bytes), options);
  } catch (const std::bad_alloc&) {
    return OutOfMemory(file);
  } catch (const std::exception& error) {  // Parquet throws on some damaged files.
    return Unreadable(file, error.what());
  }
}

}  // namespace

std::string ColumnKey(std::string_view name) {
  std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
  return key;
}

absl::StatusOr<int> FindColumn(std::span<const std::string> columns, std::string_view name,
                               std::string_view file) {
  const auto exact = std::ranges::count(columns, name);
  if (exact == 1) return std::ranges::find(columns, name) - columns.begin();
  const std::string key = ColumnKey(name);
  int found = -1;
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (key.empty() || ColumnKey(columns[i]) != key) continue;
    if (found >= 0) {
      return absl::InvalidArgumentError(absl::StrCat(file, ": columns ", found + 1, " and ", i + 1,
                                                     " are both called ", Quoted(name)));
    }
    found = i;
  }
  return found;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShown = 60;
  return absl::StrCat("'", absl::Utf8SafeCHexEscape(text.substr(0, kShown)),
                      text.size() > kShown ? "...'" : "'");
}

}  // namespace internal

TableReader::TableReader(std::string name, std::unique_ptr<internal::RowSource> source)
    : name_(std::move(name)), source_(std::move(source)) {}
TableReader::TableReader(TableReader&&) noexcept = default;
TableReader& TableReader::operator=(TableReader&&) noexcept = default;
TableReader::~TableReader() = default;

absl::StatusOr<TableReader> TableReader::Open(const std::string& path,
                                              const TableOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(auto bytes, internal::ByteStream::Open(path, options.max_bytes));
  std::string name = bytes->name();
  SHIFTCERT_ASSIGN_OR_RETURN(auto source, internal::OpenByContent(std::move(bytes), options));
  return TableReader(std::move(name), std::move(source));
}

absl::StatusOr<TableReader> TableReader::FromBytes(std::string name, std::string bytes,
                                                   const TableOptions& options) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      auto stream, internal::ByteStream::FromBytes(name, std::move(bytes), options.max_bytes));
  SHIFTCERT_ASSIGN_OR_RETURN(auto source, internal::OpenByContent(std::move(stream), options));
  return TableReader(std::move(name), std::move(source));
}

const std::vector<std::string>& TableReader::columns() const { return source_->columns(); }

bool TableReader::Has(std::string_view column) const {
  if (internal::FindColumn(columns(), column, name_).value_or(0) >= 0) return true;
  source_->denied.insert(internal::ColumnKey(column));
  return false;
}

absl::Status TableReader::Require(std::string_view column, std::string_view advice) const {
  SHIFTCERT_ASSIGN_OR_RETURN(const int at, internal::FindColumn(columns(), column, name_));
  if (at >= 0) return absl::OkStatus();
  constexpr size_t kListed = 20;
  std::string message =
      absl::StrCat(name_, " has no column ", internal::Quoted(column), "; it has ");
  for (size_t i = 0; i < std::min(columns().size(), kListed); ++i) {
    absl::StrAppend(&message, i > 0 ? ", " : "", internal::Quoted(columns()[i]));
  }
  absl::StrAppend(&message, columns().size() > kListed ? ", ..." : "",
                  columns().empty() ? "none" : "", advice.empty() ? "" : ". ", advice);
  return absl::InvalidArgumentError(message);
}

absl::StatusOr<std::optional<TableBatch>> TableReader::Next(std::span<const std::string> columns) {
  if (!wanted_) wanted_.emplace(columns.begin(), columns.end());
  if (!std::ranges::equal(*wanted_, columns)) {
    return absl::InvalidArgumentError("TableReader::Next: columns must not change");
  }
  // Reading on would pass over the rows that failed.
  SHIFTCERT_RETURN_IF_ERROR(failure_);
  absl::StatusOr<std::optional<TableBatch>> batch = Read();
  failure_ = batch.status();
  return batch;
}

absl::StatusOr<std::optional<TableBatch>> TableReader::Read() {
  try {
    if (!source_->marks) source_->marks = std::make_shared<internal::DecimalMarks>(wanted_->size());
    while (true) {
      auto cells = std::make_shared<internal::Cells>();
      cells->file = name_;
      cells->names = *wanted_;
      cells->marks = source_->marks;
      SHIFTCERT_ASSIGN_OR_RETURN(const bool more, source_->Next(*cells));
      if (!more) return std::nullopt;
      if (!cells->row_numbers.empty()) return TableBatch(std::move(cells));
    }
  } catch (const std::bad_alloc&) {
    return internal::OutOfMemory(name_);
  } catch (const std::exception& error) {
    return internal::Unreadable(name_, error.what());
  }
}

}  // namespace shiftcert
