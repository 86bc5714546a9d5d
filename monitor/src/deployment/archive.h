#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// Stored state. Each stored type lists its fields once, for both directions, in a function
// `Fields(archive, value)` that is found through the archive's namespace.
namespace shiftcert::deployment {

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  template <class... T>
  void operator()(const T&... values) {
    (Put(values), ...);
  }
  std::string bytes;

 private:
  template <class T>
  void Put(const T& value) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      Put(uint64_t{value.size()});
      for (const auto& item : value) Put(item);
    } else {
      Fields(*this, const_cast<T&>(value));
    }
  }
  template <class A, class B>
  void Put(const std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }
  void Put(const std::optional<double>& value) { (*this)(value.has_value(), value.value_or(0)); }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (Get(values), ...);
  }
  // Everything was there, and nothing more.
  bool complete() const { return ok_ && bytes_.empty(); }

 private:
  template <class T>
  void Get(T& value) {
    if constexpr (Plain<T>) {
      ok_ = ok_ && bytes_.size() >= sizeof value;
      if (!ok_) return;
      std::memcpy(&value, &bytes_.front(), sizeof value);
      bytes_.remove_prefix(sizeof value);
    } else if constexpr (requires { value.clear(); }) {
      value.clear();
      for (uint64_t left = Count(); left > 0 && ok_; --left) {
        typename T::value_type item{};
        Get(item);
        value.push_back(std::move(item));
      }
    } else if constexpr (std::ranges::range<T>) {
      ok_ = Count() == value.size() && ok_;
      for (auto& item : value) Get(item);
    } else {
      Fields(*this, value);
    }
  }
  template <class K, class V>
  void Get(std::map<K, V>& map) {
    for (uint64_t left = Count(); left > 0 && ok_; --left) {
      K key{};
      Get(key);
      Get(map[key]);
    }
  }
  void Get(bool& value) {
    uint8_t byte = 0;
    Get(byte);
    value = byte != 0;
  }
  void Get(std::optional<double>& value) {
    bool present = false;
    double number = 0;
    (*this)(present, number);
    value = present ? std::optional(number) : std::nullopt;
  }
  uint64_t Count() {
    uint64_t count = 0;
    Get(count);
    return count;
  }

  std::string_view bytes_;
  bool ok_ = true;
};

template <class... T>
std::string Encode(const T&... values) {
  Writer writer;
  writer(values...);
  return std::move(writer.bytes);
}

// A line "<kind> <version> <CRC-32C>", then the payload. Only the owner may read the file.
absl::Status WriteStored(const std::filesystem::path& path, std::string_view kind,
                         std::string_view payload);
absl::StatusOr<std::string> ReadStored(const std::filesystem::path& path, std::string_view kind);
absl::Status Damaged(const std::filesystem::path& path);

}  // namespace shiftcert::deployment
