#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <exception>
#include <string_view>
#include <vector>

// Where LibTorch's exceptions become statuses, and its tensors plain numbers.
namespace shiftcert::internal {

// Runs `body`, and prefixes its error or exception with `function`.
template <class Body>
auto Guarded(std::string_view function, Body body) -> decltype(body()) {
  absl::Status failure;
  try {
    auto result = body();
    if (result.ok()) return result;
    if constexpr (std::is_same_v<decltype(result), absl::Status>) {
      failure = result;
    } else {
      failure = result.status();
    }
  } catch (const c10::Error& error) {
    failure = absl::InvalidArgumentError(error.what_without_backtrace());
  } catch (const std::exception& error) {
    failure = absl::InternalError(error.what());
  }
  if (absl::StartsWith(failure.message(), function)) return failure;
  return absl::Status(failure.code(), absl::StrCat(function, ": ", failure.message()));
}

template <class Number>
std::vector<Number> ToVector(const at::Tensor& tensor) {
  const at::Tensor host =
      tensor.detach().to(at::kCPU, c10::CppTypeToScalarType<Number>()).contiguous();
  return {host.data_ptr<Number>(), host.data_ptr<Number>() + host.numel()};
}

inline absl::StatusOr<std::vector<int64_t>> ToRowIndices(const at::Tensor& rows) {
  if (!rows.defined() || rows.dim() != 1 || !at::isIntegralType(rows.scalar_type(), false)) {
    return absl::InvalidArgumentError("rows must be a one-dimensional tensor of integer indices");
  }
  return ToVector<int64_t>(rows);
}

}  // namespace shiftcert::internal
