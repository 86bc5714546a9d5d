#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <string_view>

#include "deployment/keyed_hash.h"

namespace shiftcert::deployment {

// Hashes of the names of the latest windows that are no longer kept.
class ForgottenNames {
 public:
  static constexpr size_t kCapacity = 1 << 14;

  void Add(std::string_view name) { Add(KeyedHash({}, name)); }
  void Add(const ForgottenNames& other) {
    for (const uint64_t hash : other.oldest_first_) Add(hash);
    complete_ = complete_ && other.complete_;
  }
  bool Contains(std::string_view name) const { return hashes_.contains(KeyedHash({}, name)); }
  // False only if no forgotten window can have had this name.
  bool MayContain(std::string_view name) const { return !complete_ || Contains(name); }

  friend void Fields(auto& archive, ForgottenNames& n) {
    archive(n.oldest_first_, n.complete_);
    if (n.hashes_.empty()) n.hashes_.insert(n.oldest_first_.begin(), n.oldest_first_.end());
  }

 private:
  void Add(uint64_t hash) {
    if (!hashes_.insert(hash).second) return;
    oldest_first_.push_back(hash);
    if (oldest_first_.size() <= kCapacity) return;
    hashes_.erase(oldest_first_.front());
    oldest_first_.pop_front();
    complete_ = false;
  }

  std::deque<uint64_t> oldest_first_;
  std::set<uint64_t> hashes_;
  bool complete_ = true;
};

}  // namespace shiftcert::deployment
