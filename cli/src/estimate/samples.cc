#include "estimate/samples.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>
#include <utility>

#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/io/table.h"

namespace shiftcert::cli {
namespace {

using Names = std::vector<std::string>;
using Table = std::vector<TableColumn>;

bool Among(const Names& names, const std::string& name) {
  return std::ranges::any_of(
      names, [&](const std::string& other) { return absl::EqualsIgnoreCase(name, other); });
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
  return SamplePair{SampleOf(std::span(table).first(x.size()), categorical),
                    SampleOf(std::span(table).subspan(x.size()), categorical)};
}

absl::StatusOr<SamplePair> ReadTrainAndDeploy(const std::string& train, const std::string& deploy,
                                              const Names& columns, const Names& categorical) {
  SHIFTCERT_ASSIGN_OR_RETURN(Table of_train, ReadColumns(train, columns));
  if (columns.empty()) {
    std::erase_if(of_train,
                  [](const TableColumn& column) { return Among({"id", "window"}, column.name); });
  }
  if (of_train.empty())
    return absl::InvalidArgumentError(
        absl::StrCat(train, ": has no column to compare; name some with --columns"));
  SHIFTCERT_RETURN_IF_ERROR(CheckCategorical(categorical, NamesOf(of_train)));
  absl::StatusOr<Table> of_deploy = ReadColumns(deploy, NamesOf(of_train));
  if (!of_deploy.ok()) {
    return absl::Status(
        of_deploy.status().code(),
        absl::StrCat(of_deploy.status().message(),
                     columns.empty()
                         ? " (every column of --train is compared unless --columns names some)"
                         : ""));
  }
  for (size_t index = 0; index < of_train.size(); ++index)
    ShareCodes(of_train[index], (*of_deploy)[index]);
  return SamplePair{SampleOf(of_train, categorical), SampleOf(*of_deploy, categorical)};
}

}  // namespace shiftcert::cli
