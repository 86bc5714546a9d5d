#include "columns.h"

#include <algorithm>
#include <charconv>
#include <type_traits>
#include <utility>

namespace shiftcert::python {
namespace {

namespace nb = nanobind;

constexpr size_t kMostDigits = 20;

template <class Value>
void ReadAs(const Array& array, size_t first, std::span<double> out) {
  // NumPy takes any byte but 0 for true.
  using Stored = std::conditional_t<std::is_same_v<Value, bool>, uint8_t, Value>;
  const auto* data = static_cast<const Stored*>(array.data());
  const int64_t stride = array.stride(0);
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] =
        static_cast<double>(static_cast<Value>(data[static_cast<int64_t>(first + i) * stride]));
  }
}

template <class... Values>
auto ReaderFor(nb::dlpack::dtype type) {
  decltype(&ReadAs<double>) reader = nullptr;
  ((reader = type == nb::dtype<Values>() ? &ReadAs<Values> : reader), ...);
  return reader;
}

std::string_view TextOf(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<size_t>(size)};
}

}  // namespace

NumberColumn::NumberColumn(Array array)
    : array_(std::move(array)),
      read_(ReaderFor<double, float, bool, int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t,
                      uint16_t, uint8_t>(array_.dtype())) {
  if (read_ == nullptr) throw nb::type_error("the array must hold real numbers");
}

TextColumn::TextColumn(const nb::object& source) : source_(source) {
  if (nb::isinstance<nb::str>(source)) {
    constant_ = TextOf(source);
  } else if (nb::isinstance<nb::tuple>(source)) {
    texts_.reserve(nb::len(source));
    for (const nb::handle text : source) texts_.push_back(TextOf(text));
  } else {
    numbers_ = nb::cast<decltype(numbers_)>(source);
  }
}

bool TextColumn::Fits(size_t rows) const {
  return constant_ || (numbers_.is_valid() ? numbers_.size() : texts_.size()) == rows;
}

void TextColumn::Read(size_t first, std::span<std::string_view> out) {
  if (constant_) {
    std::ranges::fill(out, *constant_);
  } else if (!numbers_.is_valid()) {
    std::ranges::copy(std::span(texts_).subspan(first, out.size()), out.begin());
  } else {
    digits_.resize(out.size() * kMostDigits);
    for (size_t i = 0; i < out.size(); ++i) {
      char* start = &digits_[i * kMostDigits];
      out[i] = {start, std::to_chars(start, start + kMostDigits, numbers_(first + i)).ptr};
    }
  }
}

}  // namespace shiftcert::python
