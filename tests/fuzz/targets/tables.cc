// The table reader: its sniffing of compression, encoding, format and CSV layout, and its cells.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "shiftcert/io/table.h"
#include "target.h"

namespace shiftcert::fuzz {
namespace {

// How the input is disguised for a second reading. kLong instead repeats its later lines until they
// fill several of the reader's blocks.
enum { kAsItIs, kGzip, kZstd, kUtf16Little, kUtf16Big, kByteOrderMark, kLong, kWays };

struct Table {
  std::vector<std::string> columns;
  std::vector<std::string> places;
  std::string cells;

  bool operator==(const Table&) const = default;
};

void CheckNumbers(const absl::StatusOr<std::vector<double>>& numbers,
                  std::span<const std::string_view> text) {
  for (size_t row = 0; numbers.ok() && row < text.size(); ++row) {
    const double number = numbers->at(row);
    Require(IsMissingCell(text[row]) ? std::isnan(number) : std::isfinite(number),
            "a cell is a finite number unless it is missing");
  }
}

// `choice` says whether names are expected, and which two columns to read.
std::optional<Table> Read(std::string bytes, int choice) {
  TableOptions options{.max_bytes = 1 << 20};
  if (choice % 2 == 1) options.expected_columns = {"id", "score", "label"};
  absl::StatusOr<TableReader> reader = TableReader::FromBytes("", std::move(bytes), options);
  if (!reader.ok()) return std::nullopt;
  Table table{reader->columns()};
  std::vector<std::string> wanted{"absent"};
  for (size_t i = 0; i < 2 && i < table.columns.size(); ++i) {
    wanted.insert(wanted.begin(), table.columns[(choice / 2 + i) % table.columns.size()]);
  }
  while (true) {
    const absl::StatusOr<std::optional<TableBatch>> next = reader->Next(wanted);
    if (!next.ok()) return std::nullopt;
    if (!*next) return table;
    const TableBatch& batch = **next;
    for (int column = 0; column < std::ssize(wanted); ++column) {
      Require(std::ssize(batch.Text(column)) == batch.rows(), "columns are equally long");
      if (!table.places.empty()) continue;
      CheckNumbers(batch.Numbers(column), batch.Text(column));
      CheckNumbers(batch.Times(column), batch.Text(column));
    }
    for (int64_t row = 0; row < batch.rows(); ++row) {
      table.places.push_back(batch.Where(row));
      for (int column = 0; column < std::ssize(wanted); ++column) {
        absl::StrAppend(&table.cells, batch.Text(column)[row], "\n");
      }
    }
  }
}

bool IsPlainText(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return absl::ascii_isprint(c) || c == '\n' || c == '\r' || c == '\t'; });
}

// Where a row is a line, each line from the first row on that holds a letter or a digit is a row.
void CheckNoRowIsLost(std::string_view text, const Table& table) {
  const bool json = absl::StripLeadingAsciiWhitespace(text).starts_with('{');
  if (table.places.empty() || !IsPlainText(text) || (!json && absl::StrContains(text, '"'))) return;
  const std::string lines =
      json ? std::string(text) : absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  size_t found = 0;
  int64_t number = 0;
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    const std::string place = absl::StrCat(", row ", ++number);
    if (found < table.places.size() && table.places[found] == place) {
      ++found;
    } else {
      Require(found == 0 || std::ranges::none_of(line, absl::ascii_isalnum), "lost", place);
    }
  }
  Require(found == table.places.size(), "each row is a line of the file");
}

std::string Compressed(std::string_view text, arrow::Compression::type type) {
  const auto codec = arrow::util::Codec::Create(type, 1).ValueOrDie();
  const auto* from = reinterpret_cast<const uint8_t*>(text.data());
  std::vector<uint8_t> packed(codec->MaxCompressedLen(text.size(), from));
  packed.resize(codec->Compress(text.size(), from, packed.size(), packed.data()).ValueOrDie());
  return {packed.begin(), packed.end()};
}

std::string Disguised(std::string_view text, int way) {
  if (way == kGzip) return Compressed(text, arrow::Compression::GZIP);
  if (way == kZstd) return Compressed(text, arrow::Compression::ZSTD);
  if (way == kByteOrderMark) return absl::StrCat("\xef\xbb\xbf", text);
  std::string wide = way == kUtf16Little ? "\xff\xfe" : "\xfe\xff";
  for (const char c : text) wide += way == kUtf16Little ? std::string{c, 0} : std::string{0, c};
  return wide;
}

bool Run(std::string_view input) {
  const int way = TakeWay(input, kWays);
  const int choice = TakeWay(input, 32);
  std::string text(input);
  std::optional<Table> table = Read(text, choice);
  const std::string_view later = input.substr(input.find('\n') + 1);
  if (way == kLong && table && later.size() > 20 * (table->places.size() + 1)) {
    while (text.size() < 300'000) text += later;
    table = Read(text, choice);
  } else if (way != kAsItIs && way != kLong && IsPlainText(text)) {
    Require(Read(Disguised(text, way), choice) == table, "a disguise changes nothing");
  }
  if (table) CheckNoRowIsLost(text, *table);
  return table.has_value();
}

std::vector<std::string> Seeds() {
  const std::vector<std::string> tables{
      "id,score,label,time\n1,0.25,yes,2024-02-01 09:30:00+01:00\n2,NA,,1700000000000\n",
      "Export of March\r\n\r\nid;score;label\r\n\"a;\"\"b\";0,5;01.02.2024\r\n;;\r\nc;1,234;\r\n",
      "\tvalue\n0\t 1e-3 \n1\tFeb 1, 2024\n",
      "0|1|2\r3|+4|#N/A\r",
      "{\"id\":12345678901234567890,\"x\":0.5,\"y\":null}\n\n{\"id\":\"b\",\"x\":true}\n",
      "{\"a\":1,\"b\":\"\\u00e9\",\"c\":2,\"d\":3,\"e\":[{\"f\":[1]}]}\n",
      test::Contents(test::SourcePath("tests/data/two_rows.parquet"))};
  std::vector<std::string> seeds{
      Way(kAsItIs) + Way(0) + test::Contents(test::SourcePath("tests/data/column_types.parquet"))};
  for (int way = 0; way < kWays; ++way) {
    seeds.push_back(Way(way) + Way(way) + tables[0]);
    seeds.push_back(Way(way) + Way(way == 0 ? 4 : way % 2) + tables[tables.size() - 1 - way]);
    if (way != kAsItIs && way != kLong) {
      seeds.push_back(Way(kAsItIs) + Way(1) + Disguised(tables[way], way));
    }
  }
  return seeds;
}

}  // namespace

Target Tables() { return {"tables", Run, Seeds}; }

}  // namespace shiftcert::fuzz
