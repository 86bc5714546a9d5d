#include "bound/problem_file.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <limits>
#include <optional>

#include "shiftcert/core/internal/files.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::cli::bound {
namespace {

using nlohmann::json;

constexpr int64_t kMaxBytes = 200'000'000;

std::optional<double> NumberIn(const json* value) {
  if (value == nullptr) return {};
  if (*value == "inf") return std::numeric_limits<double>::infinity();
  return value->is_number() ? std::optional(value->get<double>()) : std::nullopt;
}

}  // namespace

absl::StatusOr<ProblemFile> ProblemFile::Read(const std::string& path) {
  SHIFTCERT_ASSIGN_OR_RETURN(const std::string text, internal::ReadFile(path, kMaxBytes));
  try {
    return ProblemFile(path, json::parse(text));
  } catch (const json::exception& error) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not UTF-8 JSON: ", error.what()));
  }
}

const json* ProblemFile::Find(const std::string& field) const {
  const json::json_pointer pointer("/" + field);
  return root_.contains(pointer) ? &root_.at(pointer) : nullptr;
}

void ProblemFile::Refuse(const std::string& field, const char* form) {
  const json* value = Find(field);
  const std::string found = value == nullptr     ? "nothing"
                            : value->is_number() ? value->dump()
                                                 : value->type_name();
  status_.Update(absl::InvalidArgumentError(
      absl::StrCat(path_, ": ", field, " must be ", form, "; got ", found)));
}

bool ProblemFile::Has(const std::string& field) const { return Find(field) != nullptr; }

bool ProblemFile::IsList(const std::string& field) const {
  return Has(field) && Find(field)->is_array();
}

size_t ProblemFile::Length(const std::string& field) {
  if (IsList(field)) return Find(field)->size();
  Refuse(field, "a list");
  return 0;
}

double ProblemFile::Number(const std::string& field) {
  const std::optional<double> number = NumberIn(Find(field));
  if (!number) Refuse(field, "a number");
  return number.value_or(0);
}

int64_t ProblemFile::Count(const std::string& field) {
  const double count = Number(field);
  if (count >= 1 && count <= 1e15 && count == std::floor(count)) return static_cast<int64_t>(count);
  Refuse(field, "a whole number from 1 to 1e15");
  return 0;
}

std::vector<double> ProblemFile::List(const std::string& field) {
  std::vector<double> list(Length(field));
  const json* items = Find(field);
  for (size_t i = 0; i < list.size() && status_.ok(); ++i) {
    const std::optional<double> number = NumberIn(&(*items)[i]);
    if (!number) Refuse(absl::StrCat(field, "/", i), "a number");
    list[i] = number.value_or(0);
  }
  return list;
}

bounds::LossTable ProblemFile::Table(const std::string& field) {
  bounds::LossTable table;
  for (size_t i = 0, rows = Length(field); i < rows && status_.ok(); ++i) {
    table.push_back(List(absl::StrCat(field, "/", i)));
  }
  return table;
}

}  // namespace shiftcert::cli::bound
