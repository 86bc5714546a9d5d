// JSON Lines and Parquet: the formats that Arrow hands over as arrays.

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/json/parser.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/properties.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "arrow_status.h"
#include "row_source.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::internal {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// Arrow writes 12345678901.0 with an exponent, and a data frame stores ids so if one is missing.
// From 2^53 on the exponent stays: the digits are no longer the id's, and could be another's.
std::optional<std::string> WholeNumber(std::string_view text) {
  double value = 0;
  if (!absl::StrContains(text, "e+") || !absl::SimpleAtod(text, &value)) return std::nullopt;
  if (!(std::abs(value) < 0x1p53) || value != std::floor(value)) return std::nullopt;
  return absl::StrCat(static_cast<int64_t>(value));
}

std::string Uuid(std::string_view bytes) {
  std::string text = absl::BytesToHexString(bytes);
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return text;
}

// A null `array` stands for a column that the table lacks.
absl::Status AddColumn(ArrayPtr array, Cells& cells) {
  const std::string& name = cells.names[cells.columns.size()];
  std::vector<std::string_view>& text = cells.columns.emplace_back(cells.row_numbers.size());
  if (!array) return absl::OkStatus();
  const auto respelled = std::make_shared<std::deque<std::string>>();
  cells.owners.push_back(respelled);
  if (array->type_id() == arrow::Type::EXTENSION) {
    array = static_cast<const arrow::ExtensionArray&>(*array).storage();
  }
  if (array->type_id() == arrow::Type::FIXED_SIZE_BINARY && array->type()->byte_width() == 16) {
    const auto& ids = static_cast<const arrow::FixedSizeBinaryArray&>(*array);
    for (int64_t row = 0; row < ids.length(); ++row) {
      if (ids.IsValid(row)) text[row] = respelled->emplace_back(Uuid(ids.GetView(row)));
    }
    return absl::OkStatus();
  }
  if (array->type_id() == arrow::Type::TIMESTAMP) {
    // The values are UTC whatever the zone, and printing a zone would need its database.
    const auto unit = static_cast<const arrow::TimestampType&>(*array->type()).unit();
    SHIFTCERT_ASSIGN_OR_RETURN(array, FromArrow(cells.file, array->View(arrow::timestamp(unit))));
  }
  const arrow::Result<ArrayPtr> cast = arrow::compute::Cast(*array, arrow::utf8());
  if (!cast.ok() || arrow::is_nested(array->type_id())) {
    return absl::InvalidArgumentError(absl::StrCat(
        cells.file, ", column ", Quoted(name), ": must hold one number or text per row; got ",
        arrow::is_nested(array->type_id()) ? "lists or objects" : cast.status().message()));
  }
  const auto& strings = static_cast<const arrow::StringArray&>(**cast);
  for (int64_t row = 0; row < strings.length(); ++row) {
    if (strings.IsValid(row)) text[row] = absl::StripAsciiWhitespace(strings.GetView(row));
    if (array->type_id() != arrow::Type::DOUBLE) continue;
    if (auto whole = WholeNumber(text[row])) text[row] = respelled->emplace_back(*std::move(whole));
  }
  cells.owners.push_back(*cast);
  return absl::OkStatus();
}

std::vector<std::string> NamesOf(const arrow::FieldVector& fields) {
  std::vector<std::string> names;
  for (const auto& field : fields) names.push_back(field->name());
  return names;
}

class JsonLinesSource final : public RowSource {
 public:
  JsonLinesSource(std::unique_ptr<ByteStream> bytes, int64_t row_offset)
      : bytes_(std::move(bytes)), next_line_(row_offset + 1) {}

  absl::Status Start() {
    SHIFTCERT_RETURN_IF_ERROR(ParseSome());
    if (parsed_) columns_ = NamesOf(parsed_->type()->fields());
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(Cells& cells) override {
    if (!parsed_) SHIFTCERT_RETURN_IF_ERROR(ParseSome());
    if (!parsed_) return false;
    const ArrayPtr parsed = std::exchange(parsed_, nullptr);
    const auto& objects = static_cast<const arrow::StructArray&>(*parsed);
    const std::vector<std::string> keys = NamesOf(objects.type()->fields());
    cells.row_numbers = lines_;
    for (const std::string& name : cells.names) {
      SHIFTCERT_ASSIGN_OR_RETURN(const int at, FindColumn(keys, name, cells.file));
      SHIFTCERT_RETURN_IF_ERROR(AddColumn(at < 0 ? nullptr : objects.field(at), cells));
    }
    return true;
  }

 private:
  static constexpr size_t kBatchBytes = 1 << 20;
  static constexpr size_t kMaxBatchLines = 8'192;

  // Arrow's parser keeps numbers as written, so long ids stay exact. It refuses a key that changes
  // type within a block, so a block that fails is halved: what still fails is one faulty line.
  absl::Status ParseSome() {
    SHIFTCERT_RETURN_IF_ERROR(bytes_->Fill(kBatchBytes));
    if (bytes_->pending().find('\n') == std::string_view::npos) {
      SHIFTCERT_RETURN_IF_ERROR(bytes_->Fill(kMaxRowBytes));
    }
    bytes_->EndLastLine();
    const std::string_view text = bytes_->pending();
    if (text.empty()) return absl::OkStatus();
    while (true) {
      lines_.clear();
      size_t used = 0;
      int64_t line = next_line_;
      for (; lines_.size() < batch_lines_; ++line) {
        const size_t end = text.find('\n', used);
        if (end == std::string_view::npos) break;
        const auto content = absl::StripAsciiWhitespace(text.substr(used, end - used));
        if (!content.empty()) lines_.push_back(line);
        used = end + 1;
      }
      if (used == 0) return Fault(line, "longer than the limit of 4 MiB");
      const arrow::Status status = Parse(text.substr(0, used));
      if (status.ok()) {
        bytes_->Consume(used);
        next_line_ = line;
        batch_lines_ = std::min(2 * batch_lines_, kMaxBatchLines);
        return absl::OkStatus();
      }
      if (lines_.size() <= 1) {
        const std::string_view why = status.message();
        return Fault(line - 1, absl::StrCat("must be one JSON object on one line (",
                                            why.substr(0, why.rfind(" in row ")), ")"));
      }
      batch_lines_ = lines_.size() / 2;
    }
  }

  arrow::Status Parse(std::string_view text) {
    if (NestsTooDeeply(text)) return arrow::Status::Invalid("nested over 64 levels deep");
    std::unique_ptr<arrow::json::BlockParser> parser;
    ARROW_RETURN_NOT_OK(arrow::json::BlockParser::Make({}, &parser));
    ARROW_RETURN_NOT_OK(parser->Parse(std::make_shared<arrow::Buffer>(text)));
    if (parser->num_rows() != std::ssize(lines_))
      return arrow::Status::Invalid("found several; end each with a line feed");
    return parser->Finish(&parsed_);
  }

  // Arrow builds nested arrays by recursion.
  static bool NestsTooDeeply(std::string_view text) {
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.size() && depth <= 64; ++i) {
      const char c = text[i];
      if (c == '\\') ++i;
      quoted ^= c == '"';
      if (!quoted) depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
    return depth > 64;
  }

  absl::Status Fault(int64_t line, std::string_view what) const {
    return absl::InvalidArgumentError(absl::StrCat(bytes_->name(), ", row ", line, ": ", what));
  }

  std::unique_ptr<ByteStream> bytes_;
  int64_t next_line_;
  size_t batch_lines_ = kMaxBatchLines;
  std::vector<int64_t> lines_;
  ArrayPtr parsed_;
};

class ParquetSource final : public RowSource {
 public:
  explicit ParquetSource(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {}

  absl::Status Start() {
    SHIFTCERT_ASSIGN_OR_RETURN(auto file, bytes_->RandomAccess());
    // Without these two, memory would grow with the file or with its row groups.
    parquet::ReaderProperties reading;
    reading.enable_buffered_stream();
    parquet::ArrowReaderProperties converting;
    converting.set_pre_buffer(false);
    converting.set_batch_size(8'192);
    reading.set_page_checksum_verification(true);
    // Spark's times, which in nanoseconds would wrap round outside the years 1678 to 2261.
    converting.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    SHIFTCERT_RETURN_IF_ERROR(FromArrow(bytes_->name(), builder.Open(file, reading)));
    SHIFTCERT_ASSIGN_OR_RETURN(file_,
                               FromArrow(bytes_->name(), builder.properties(converting)->Build()));
    for (const auto& field : file_->manifest().schema_fields) {
      columns_.push_back(field.field->name());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(Cells& cells) override {
    if (!batches_) SHIFTCERT_RETURN_IF_ERROR(Select(cells));
    SHIFTCERT_ASSIGN_OR_RETURN(const auto batch, FromArrow(cells.file, batches_->Next()));
    if (!batch) return false;
    cells.row_numbers.resize(batch->num_rows());
    std::iota(cells.row_numbers.begin(), cells.row_numbers.end(), next_row_);
    next_row_ += batch->num_rows();
    for (const int at : positions_) {
      SHIFTCERT_RETURN_IF_ERROR(
          AddColumn(at < 0 ? nullptr : batch->GetColumnByName(columns_[at]), cells));
    }
    return true;
  }

 private:
  absl::Status Select(const Cells& cells) {
    std::vector<int> leaves;
    for (const std::string& name : cells.names) {
      SHIFTCERT_ASSIGN_OR_RETURN(const int at, FindColumn(columns_, name, cells.file));
      positions_.push_back(at);
      if (at < 0) continue;
      const int leaf = file_->manifest().schema_fields[at].column_index;
      if (leaf < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(cells.file, ", column ", Quoted(name),
                         ": must hold one number or text per row; got lists or objects"));
      }
      if (std::ranges::count(leaves, leaf) == 0) leaves.push_back(leaf);
    }
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    SHIFTCERT_ASSIGN_OR_RETURN(batches_,
                               FromArrow(cells.file, file_->GetRecordBatchReader(groups, leaves)));
    return absl::OkStatus();
  }

  std::unique_ptr<ByteStream> bytes_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<int> positions_;
  int64_t next_row_ = 1;
};

}  // namespace

RowSourceOr OpenJsonLines(std::unique_ptr<ByteStream> bytes, const TableOptions& options) {
  auto source = std::make_unique<JsonLinesSource>(std::move(bytes), options.row_offset);
  SHIFTCERT_RETURN_IF_ERROR(source->Start());
  return source;
}

RowSourceOr OpenParquet(std::unique_ptr<ByteStream> bytes) {
  auto source = std::make_unique<ParquetSource>(std::move(bytes));
  SHIFTCERT_RETURN_IF_ERROR(source->Start());
  return source;
}

}  // namespace shiftcert::internal
