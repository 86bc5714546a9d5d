#include "bound/calculator.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <optional>
#include <string_view>

namespace shiftcert::cli::bound {
namespace {

std::optional<double> ParseNumber(std::string_view text) {
  double value = 0;
  if (text.find_first_of("xX") != text.npos || !absl::SimpleAtod(text, &value)) return {};
  return value;
}

bool IsCount(double value) { return value >= 0 && value <= 1e15 && value == std::floor(value); }

std::optional<RowGroup> ParseItem(Input::Kind kind, std::string_view item) {
  std::optional<double> rows = 1;
  if (const size_t times = item.find('x'); kind == Input::kProfile && times != item.npos) {
    rows = ParseNumber(item.substr(0, times));
    item.remove_prefix(times + 1);
  }
  const std::optional<double> value = ParseNumber(item);
  if (!rows || !value || !IsCount(*rows) || (kind == Input::kCount && !IsCount(*value))) return {};
  return RowGroup{static_cast<int64_t>(*rows), *value};
}

std::string_view Expected(Input::Kind kind) {
  if (kind == Input::kCount) return "a whole number from 0 to 1e15";
  return kind == Input::kNumber ? "a number" : "numbers separated by commas";
}

}  // namespace

absl::Status Arguments::Parse(const Input& input, const std::string& text) {
  texts_[input.name] = text;
  if (input.kind == Input::kText) return absl::OkStatus();
  const bool many = input.kind == Input::kList || input.kind == Input::kProfile;
  for (const std::string_view item : absl::StrSplit(text, absl::MaxSplits(',', many ? -1 : 0))) {
    const std::optional<RowGroup> group = ParseItem(input.kind, item);
    if (!group) {
      return absl::InvalidArgumentError(
          absl::StrCat("--", input.name, " must be ", Expected(input.kind), "; got '", item, "'"));
    }
    numbers_[input.name].push_back(*group);
  }
  return absl::OkStatus();
}

std::vector<double> Arguments::List(const std::string& name) const {
  std::vector<double> list;
  for (const RowGroup& group : Profile(name)) list.push_back(group.value);
  return list;
}

Answer Value(const absl::StatusOr<double>& value) {
  if (!value.ok()) return value.status();
  return Json{{"value", JsonNumber(*value)}};
}

}  // namespace shiftcert::cli::bound
