#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace shiftcert::deployment {

// A set of uniform hashes that holds at least the latest kRemembered, and at most twice as many.
class RecentHashes {
 public:
  static constexpr size_t kRemembered = 1 << 17;

  // False if it was there already.
  bool Insert(uint64_t hash) {
    hash += hash == kFree;
    uint64_t& slot = SlotOf(young_, hash);
    if (slot == hash || SlotOf(old_, hash) == hash) return false;
    slot = hash;
    if (2 * ++count_ == young_.size()) MakeRoom();
    return true;
  }

 private:
  using Table = std::vector<uint64_t>;  // At most half full, and a power of two in size.
  static constexpr uint64_t kFree = 0;

  static uint64_t& SlotOf(Table& table, uint64_t hash) {
    const size_t mask = table.size() - 1;
    size_t at = hash & mask;
    while (table[at] != hash && table[at] != kFree) at = (at + 1) & mask;
    return table[at];
  }

  void MakeRoom() {
    if (count_ == kRemembered) {
      old_.swap(young_);
      young_.assign(old_.size(), kFree);
      count_ = 0;
      return;
    }
    for (const uint64_t hash : std::exchange(young_, Table(2 * young_.size()))) {
      if (hash != kFree) SlotOf(young_, hash) = hash;
    }
  }

  Table young_ = Table(256);
  Table old_ = Table(1);
  size_t count_ = 0;  // In `young_`.
};

}  // namespace shiftcert::deployment
