#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shiftcert::internal {

// A cell that only happens to start with a quote runs on to the next one, and swallows the rows
// between. Returns the first row of `rows`, counting from 0, that shows a sign of this: a value of
// several lines with text after its closing quote, or one whose lines would mostly be whole rows.
std::optional<int64_t> FindStrayQuote(std::string_view rows, char separator, size_t columns);

}  // namespace shiftcert::internal
