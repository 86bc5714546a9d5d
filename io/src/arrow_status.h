#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <arrow/result.h>

#include <string_view>
#include <utility>

namespace shiftcert::internal {

// Its code differs from that of a bad file, so that nobody takes good rows for unreadable.
inline absl::Status OutOfMemory(std::string_view file) {
  return absl::ResourceExhaustedError(absl::StrCat("out of memory while reading ", file));
}

inline absl::Status FromArrow(std::string_view file, const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsOutOfMemory()) return OutOfMemory(file);
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", file, ": ", status.message()));
}

template <class T>
absl::StatusOr<T> FromArrow(std::string_view file, arrow::Result<T> result) {
  if (!result.ok()) return FromArrow(file, result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace shiftcert::internal
