#include "shiftcert/monitor/internal/level_code.h"

#include <cmath>
#include <random>

#include "support/status.h"

namespace shiftcert::test {
namespace {

using internal::DecodeLevels;
using internal::EncodeLevels;

TEST(LevelCode, EveryShortSequenceDecodesAndNoWordIsAPrefix) {
  std::vector<std::string> words;
  for (int number = 0; number < 19683; ++number) {
    std::vector<int64_t> levels;
    for (int rest = number; levels.size() < 9; rest /= 3) levels.push_back(rest % 3 - 1);
    words.push_back(EncodeLevels(levels, 1));
    ASSERT_EQ(Must(DecodeLevels(words.back(), 9, 1)), levels);
  }
  std::ranges::sort(words);
  for (size_t i = 1; i < words.size(); ++i) ASSERT_FALSE(words[i].starts_with(words[i - 1]));
}

TEST(LevelCode, ComesCloseToTheEntropyAndRefusesExtraBytes) {
  std::mt19937 random(1);
  std::vector<int64_t> levels(20000);
  double zeros = 0;
  for (int64_t& level : levels) zeros += (level = random() % 10 == 0 ? 7 : 0) == 0;
  const double entropy =
      -zeros * std::log2(zeros / 20000) - (20000 - zeros) * std::log2(1 - zeros / 20000);
  const std::string word = EncodeLevels(levels, 7);
  EXPECT_NEAR(8.0 * word.size(), entropy + 60, 60);
  EXPECT_EQ(Must(DecodeLevels(word, 20000, 7)), levels);
  EXPECT_THAT(ErrorOf(DecodeLevels(word + "x", 20000, 7)), Mentions("damaged"));
}

}  // namespace
}  // namespace shiftcert::test
