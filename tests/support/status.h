#pragma once

#include <absl/status/statusor.h>
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace shiftcert::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Both end the test with the status's message if there is an error.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <class T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// The message of a failed call, or "OK", for use with Mentions.
template <class Result>
std::string ErrorOf(const Result& result) {
  return StatusOf(result).ok() ? "OK" : std::string(StatusOf(result).message());
}

template <class... Parts>
auto Mentions(const Parts&... parts) {
  return ::testing::AllOf(::testing::HasSubstr(parts)...);
}

}  // namespace shiftcert::test
