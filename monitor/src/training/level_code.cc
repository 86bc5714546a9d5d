#include "shiftcert/monitor/internal/level_code.h"

#include <numeric>

namespace shiftcert::internal {
namespace {

// The coder's interval is [low, high], in units of 2^-32. Counts stay below 2^28, and the interval
// above 2^30, so that every symbol keeps a share.
constexpr uint64_t kHalf = uint64_t{1} << 31;
constexpr uint64_t kQuarter = kHalf / 2;

// The interval, and the Krichevsky-Trofimov counts that divide it, doubled to be whole numbers.
class Model {
 public:
  explicit Model(int64_t max_level) : counts_(2 * max_level + 1, 1), total_(counts_.size()) {}

  size_t SymbolAt(uint64_t point) const {
    const uint64_t target = ((point - low_ + 1) * total_ - 1) / (high_ - low_ + 1);
    size_t symbol = 0;
    for (uint64_t end = counts_[0]; end <= target;) end += counts_[++symbol];
    return symbol;
  }

  // Narrows to `symbol`, then doubles the interval while it can, passing `on_double` each offset
  // taken off first: 0 for the lower half, kHalf for the upper, kQuarter for the middle.
  template <class OnDouble>
  void Narrow(size_t symbol, OnDouble on_double) {
    const uint64_t start = std::accumulate(counts_.begin(), counts_.begin() + symbol, uint64_t{0});
    const uint64_t width = high_ - low_ + 1;
    high_ = low_ + width * (start + counts_[symbol]) / total_ - 1;
    low_ += width * start / total_;
    counts_[symbol] += 2;
    total_ += 2;
    while (high_ < kHalf || low_ >= kHalf || (low_ >= kQuarter && high_ < kHalf + kQuarter)) {
      const uint64_t offset = high_ < kHalf ? 0 : (low_ >= kHalf ? kHalf : kQuarter);
      low_ = (low_ - offset) * 2;
      high_ = (high_ - offset) * 2 + 1;
      on_double(offset);
    }
  }

  bool holds_second_quarter() const { return low_ < kQuarter; }

 private:
  std::vector<uint64_t> counts_;
  uint64_t total_;
  uint64_t low_ = 0;
  uint64_t high_ = 2 * kHalf - 1;
};

}  // namespace

std::string EncodeLevels(std::span<const int64_t> levels, int64_t max_level) {
  std::vector<bool> bits;
  size_t undecided = 0;
  const auto decide = [&](bool bit) {
    bits.push_back(bit);
    bits.insert(bits.end(), undecided, !bit);
    undecided = 0;
  };
  Model model(max_level);
  for (const int64_t level : levels) {
    model.Narrow(level + max_level, [&](uint64_t offset) {
      if (offset == kQuarter) {
        ++undecided;
      } else {
        decide(offset == kHalf);
      }
    });
  }
  // Two more bits name a quarter that lies inside the interval, whatever follows them.
  ++undecided;
  decide(!model.holds_second_quarter());
  std::string word((bits.size() + 7) / 8, '\0');
  for (size_t i = 0; i < bits.size(); ++i) {
    if (bits[i]) word[i / 8] = static_cast<char>(word[i / 8] | 0x80 >> i % 8);
  }
  return word;
}

absl::StatusOr<std::vector<int64_t>> DecodeLevels(std::string_view word, int64_t count,
                                                  int64_t max_level) {
  size_t read = 0;
  const auto next_bit = [&]() -> uint64_t {
    const size_t i = read++;
    return i / 8 < word.size() ? static_cast<unsigned char>(word[i / 8]) >> (7 - i % 8) & 1 : 0;
  };
  uint64_t point = 0;
  while (read < 32) point = point * 2 + next_bit();
  Model model(max_level);
  std::vector<int64_t> levels(count);
  for (int64_t& level : levels) {
    const size_t symbol = model.SymbolAt(point);
    level = static_cast<int64_t>(symbol) - max_level;
    model.Narrow(symbol, [&](uint64_t offset) { point = (point - offset) * 2 + next_bit(); });
  }
  if (EncodeLevels(levels, max_level) != word) {
    return absl::DataLossError("the code is damaged, or was made with other settings");
  }
  return levels;
}

}  // namespace shiftcert::internal
