#include <absl/strings/str_cat.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "array_cells.h"
#include "arrow_status.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::internal {
namespace {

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
    if (!batch) {
      // Arrow also ends the batches when a damaged column runs out early.
      const int64_t rows = file_->parquet_reader()->metadata()->num_rows();
      if (next_row_ - 1 == rows) return false;
      return absl::DataLossError(absl::StrCat(cells.file, " is damaged: it has ", rows,
                                              " rows, but ", next_row_ - 1, " can be read"));
    }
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

RowSourceOr OpenParquet(std::unique_ptr<ByteStream> bytes) {
  auto source = std::make_unique<ParquetSource>(std::move(bytes));
  SHIFTCERT_RETURN_IF_ERROR(source->Start());
  return source;
}

}  // namespace shiftcert::internal
