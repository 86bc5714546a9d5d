#pragma once

#include <absl/status/statusor.h>

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>

// The demo and the benchmarks have nothing to go on with after an error, so they stop at the first.
namespace fashion_mnist {

inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <class T>
T OrThrow(absl::StatusOr<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

template <class Body>
int ExitStatusOf(Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}

}  // namespace fashion_mnist
