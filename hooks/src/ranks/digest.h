#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/hash.h>

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

namespace shiftcert::internal {

// Equal in all processes of one program for equal values. It shows mistakes, not forgeries, and is
// never stored.
class Digest {
 public:
  template <class... Values>
  static int64_t Of(const Values&... values) {
    Digest digest;
    (digest.Add(values), ...);
    return static_cast<int64_t>(digest.hash_);
  }

 private:
  void Add(std::string_view bytes) {
    hash_ = c10::hash_combine(hash_, std::hash<std::string_view>()(bytes));
  }

  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void Add(Number number) {
    Add(std::string_view(reinterpret_cast<const char*>(&number), sizeof number));
  }

  void Add(const at::Tensor& tensor) {
    if (!tensor.defined()) return;
    const at::Tensor host = tensor.detach().to_dense().cpu().contiguous();
    Add(host.scalar_type());
    Add(host.sizes().vec());
    Add(tensor.requires_grad());
    Add(std::string_view(static_cast<const char*>(host.data_ptr()), host.nbytes()));
  }

  template <class Item>
  void Add(const std::vector<Item>& items) {
    Add(items.size());
    for (const Item& item : items) Add(item);
  }

  size_t hash_ = 0;
};

}  // namespace shiftcert::internal
