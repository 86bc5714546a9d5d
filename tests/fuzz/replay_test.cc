#include <gtest/gtest.h>

#include <filesystem>

#include "target.h"

namespace shiftcert::fuzz {
namespace {

using Replay = ::testing::TestWithParam<Target>;

// finds/TARGET-NAME holds an input that once crashed that target or broke an invariant.
TEST_P(Replay, TakesItsSeedsAndSurvivesItsFinds) {
  const Target& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  for (size_t i = 0; i < seeds.size(); ++i) EXPECT_TRUE(target.run(seeds[i])) << "seed " << i + 1;
  for (const auto& find :
       std::filesystem::directory_iterator(test::SourcePath("tests/fuzz/finds"))) {
    if (!find.path().filename().string().starts_with(target.name)) continue;
    EXPECT_NO_THROW(target.run(test::Contents(find))) << find;
  }
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Replay, ::testing::ValuesIn(AllTargets()),
                         [](const auto& info) { return std::string(info.param.name); });

}  // namespace
}  // namespace shiftcert::fuzz
