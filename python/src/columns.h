#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Views of Python's arrays. They are made and destroyed with the GIL, and may be read without it.
namespace shiftcert::python {

using Array = nanobind::ndarray<nanobind::ro, nanobind::ndim<1>, nanobind::device::cpu>;

template <class Value>
using Dense =
    nanobind::ndarray<const Value, nanobind::ndim<1>, nanobind::c_contig, nanobind::device::cpu>;

template <class Value>
std::span<const Value> SpanOf(const Dense<Value>& array) {
  return {array.data(), array.size()};
}

// Truth values, integers or floating-point numbers at any stride, read where they lie.
class NumberColumn {
 public:
  explicit NumberColumn(Array array);

  size_t size() const { return array_.size(); }
  bool is_boolean() const { return array_.dtype() == nanobind::dtype<bool>(); }
  // Fills `out` with the values from row `first` on.
  void Read(size_t first, std::span<double> out) const { read_(array_, first, out); }

 private:
  Array array_;
  void (*read_)(const Array&, size_t, std::span<double>) = nullptr;
};

// Names: one string for all rows, a tuple of strings, or an array of 64-bit integers.
class TextColumn {
 public:
  explicit TextColumn(const nanobind::object& source);

  const std::optional<std::string_view>& constant() const { return constant_; }
  bool Fits(size_t rows) const;
  // The views last until the next call.
  void Read(size_t first, std::span<std::string_view> out);

 private:
  nanobind::object source_;
  std::optional<std::string_view> constant_;
  std::vector<std::string_view> texts_;
  nanobind::ndarray<const int64_t, nanobind::ndim<1>, nanobind::device::cpu> numbers_;
  std::string digits_;
};

}  // namespace shiftcert::python
