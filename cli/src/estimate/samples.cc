#include "estimate/samples.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/io/columns.h"

namespace shiftcert::cli {
namespace {

using Names = std::vector<std::string>;
using Table = std::vector<TableColumn>;

// As the table reader matches names.
std::string Folded(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "_"}, {"-", "_"}});
}

bool Among(const Names& names, const std::string& name) {
  return std::ranges::find(names, Folded(name), Folded) != names.end();
}

Names NamesOf(std::span<const TableColumn> table) {
  Names names;
  for (const TableColumn& column : table) names.push_back(column.name);
  return names;
}

absl::Status CheckCategorical(const Names& categorical, const Names& used) {
  for (const std::string& name : categorical) {
    if (!Among(used, name)) {
      return absl::InvalidArgumentError(
          absl::StrCat("--categorical must name columns that are in use; got '", name, "'"));
    }
  }
  return absl::OkStatus();
}

constexpr std::string_view kFreeText =
    "is text that differs in most rows, as names, times and numbers with units or spaces do";

// Such a column would pass for categories, and quietly give nonsense.
bool IsFreeText(const TableColumn& column, const Names& categorical) {
  return column.categories.size() > std::max<size_t>(16, column.values.size() / 2) &&
         !Among(categorical, column.name);
}

absl::Status RefuseFreeText(const std::string& path, const Table& table, const Names& categorical) {
  for (const TableColumn& column : table) {
    if (!IsFreeText(column, categorical)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(path, ", column '", column.name, "': ", kFreeText, "; got '",
                     absl::Utf8SafeCHexEscape(column.categories[0].substr(0, 60)),
                     "'. Write plain numbers, or confirm it with --categorical"));
  }
  return absl::OkStatus();
}

// Leaves both tables with the same columns in the same order, and says what it left out.
Names KeepComparable(Table& train, Table& deploy, const Names& categorical) {
  Names warnings;
  const auto leave_out = [&](const TableColumn& column, std::string_view why) {
    warnings.push_back(absl::StrCat("Column '", column.name, "' was left out: it ", why, "."));
  };
  const auto is_index = [](const TableColumn& column) {
    return Among({"id", "window"}, column.name);
  };
  std::erase_if(train, is_index);
  std::erase_if(deploy, is_index);
  Table kept_train;
  Table kept_deploy;
  for (TableColumn& column : train) {
    const auto twin = std::ranges::find(
        deploy, Folded(column.name), [](const TableColumn& other) { return Folded(other.name); });
    if (twin == deploy.end()) {
      leave_out(column, "is only in --train");
      continue;
    }
    if (IsFreeText(column, categorical) || IsFreeText(*twin, categorical)) {
      leave_out(column, kFreeText);
    } else {
      kept_train.push_back(std::move(column));
      kept_deploy.push_back(std::move(*twin));
    }
    deploy.erase(twin);
  }
  for (const TableColumn& column : deploy) leave_out(column, "is only in --deploy");
  train = std::move(kept_train);
  deploy = std::move(kept_deploy);
  return warnings;
}

FileSample SampleOf(std::span<const TableColumn> table, const Names& categorical) {
  FileSample sample{.names = NamesOf(table)};
  sample.values.resize(table.empty() ? 0 : table[0].values.size(), table.size());
  for (int index = 0; index < std::ssize(table); ++index) {
    std::ranges::copy(table[index].values, sample.values.col(index).data());
    if (table[index].is_text || Among(categorical, table[index].name))
      sample.categorical.push_back(index);
  }
  return sample;
}

// A column of text in one file may have held only numbers, or nothing, in the other.
void ShareCodes(TableColumn& train, TableColumn& deploy) {
  if (!train.is_text && !deploy.is_text) return;
  std::unordered_map<std::string, double> codes;
  for (TableColumn* column : {&train, &deploy}) {
    for (double& value : column->values) {
      if (std::isnan(value)) continue;
      const std::string name = column->is_text ? column->categories[static_cast<size_t>(value)]
                                               : absl::StrFormat("%.15g", value);
      value = codes.try_emplace(name, codes.size()).first->second;
    }
    column->is_text = true;
  }
}

}  // namespace

absl::StatusOr<SamplePair> ReadSides(const std::string& path, const Names& x, const Names& y,
                                     const Names& categorical) {
  Names both;
  for (const Names* side : {&x, &y}) {
    for (const std::string& name : *side) {
      if (Among(both, name)) {
        return absl::InvalidArgumentError(
            absl::StrCat("--x and --y must name each column once; got '", name, "' twice"));
      }
      both.push_back(name);
    }
  }
  SHIFTCERT_RETURN_IF_ERROR(CheckCategorical(categorical, both));
  SHIFTCERT_ASSIGN_OR_RETURN(const Table table, ReadColumns(path, both));
  SHIFTCERT_RETURN_IF_ERROR(RefuseFreeText(path, table, categorical));
  return SamplePair{SampleOf(std::span(table).first(x.size()), categorical),
                    SampleOf(std::span(table).subspan(x.size()), categorical)};
}

absl::StatusOr<SamplePair> ReadTrainAndDeploy(const std::string& train, const std::string& deploy,
                                              const Names& columns, const Names& categorical) {
  SHIFTCERT_ASSIGN_OR_RETURN(Table of_train, ReadColumns(train, columns));
  SHIFTCERT_ASSIGN_OR_RETURN(Table of_deploy, ReadColumns(deploy, columns));
  SHIFTCERT_RETURN_IF_ERROR(CheckCategorical(categorical, NamesOf(of_train)));
  Names warnings;
  if (columns.empty()) {
    warnings = KeepComparable(of_train, of_deploy, categorical);
    if (of_train.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          train, " and ", deploy, " have no column to compare. ", absl::StrJoin(warnings, " ")));
    }
  }
  SHIFTCERT_RETURN_IF_ERROR(RefuseFreeText(train, of_train, categorical));
  SHIFTCERT_RETURN_IF_ERROR(RefuseFreeText(deploy, of_deploy, categorical));
  for (size_t index = 0; index < of_train.size(); ++index)
    ShareCodes(of_train[index], of_deploy[index]);
  return SamplePair{SampleOf(of_train, categorical), SampleOf(of_deploy, categorical),
                    std::move(warnings)};
}

}  // namespace shiftcert::cli
