#pragma once

#include <absl/status/status.h>

#include <utility>

// Abseil has macros like these only in its newest releases.

#define SHIFTCERT_RETURN_IF_ERROR(...)                                           \
  do {                                                                           \
    if (::absl::Status shiftcert_status = (__VA_ARGS__); !shiftcert_status.ok()) \
      return shiftcert_status;                                                   \
  } while (false)

#define SHIFTCERT_JOIN_TOKENS(a, b) a##b
#define SHIFTCERT_JOIN(a, b) SHIFTCERT_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SHIFTCERT_ASSIGN_OR_RETURN(target, ...)                 \
  auto SHIFTCERT_JOIN(shiftcert_or_, __LINE__) = (__VA_ARGS__); \
  if (!SHIFTCERT_JOIN(shiftcert_or_, __LINE__).ok())            \
    return SHIFTCERT_JOIN(shiftcert_or_, __LINE__).status();    \
  target = *std::move(SHIFTCERT_JOIN(shiftcert_or_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
