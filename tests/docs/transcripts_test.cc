// Runs the `console` blocks of each page in order, in an empty folder. A line after "$ " is a
// command, which must succeed; the lines below it must appear in its output, in order, and "..."
// in one stands for any text.

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>

#include "pages.h"
#include "support/process.h"

namespace shiftcert::test {
namespace {

struct Exchange {
  std::string command;
  Lines shown;
};

std::vector<Exchange> Transcript(const std::string& page) {
  std::vector<Exchange> exchanges;
  for (const Lines& block : CodeBlocks(page, "console")) {
    for (const std::string& line : block) {
      if (line.starts_with("$ ")) {
        exchanges.push_back({line.substr(2)});
      } else if (exchanges.at(exchanges.size() - 1).command.ends_with('\\')) {
        absl::StrAppend(&exchanges.back().command, "\n", line);
      } else {
        exchanges.back().shown.push_back(line);
      }
    }
  }
  return exchanges;
}

bool Shows(const std::string& output, const Lines& shown) {
  auto next = shown.begin();
  for (const std::string& line : LinesOf(output)) {
    if (next == shown.end()) break;
    const std::string pattern = absl::StrReplaceAll(
        *next, {{"...", "*"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}, {"\\", "\\\\"}});
    if (::fnmatch(pattern.c_str(), line.c_str(), 0) == 0) ++next;
  }
  return next == shown.end();
}

std::vector<std::string> PagesWithTranscripts() {
  std::vector<std::string> pages = Pages();
  std::erase_if(pages, [](const std::string& page) { return CodeBlocks(page, "console").empty(); });
  return pages;
}

class Transcripts : public ::testing::TestWithParam<std::string> {};

TEST_P(Transcripts, PrintWhatThePageShows) {
  const ScratchFolder folder;
  // Takes the place of ./run, whose set-up and build are done already.
  const std::string run =
      folder.Write("run", "#!/bin/sh\n[ \"$1\" = example ] && shift\nexec \"$PROGRAMS/$@\"\n");
  std::filesystem::permissions(run, std::filesystem::perms::owner_all);
  for (const auto& [command, shown] : Transcript(GetParam())) {
    const Outcome outcome = RunProgram({"env", "-C", folder.Path(), "PROGRAMS=" + ProgramPath(""),
                                        "bash", "-o", "pipefail", "-c", "exec 2>&1\n" + command});
    if (absl::StrContains(outcome.out, "this build has no Apache Arrow")) GTEST_SKIP() << command;
    ASSERT_EQ(outcome.status, 0) << command << '\n' << outcome.out;
    EXPECT_TRUE(Shows(outcome.out, shown)) << command << '\n' << outcome.out;
  }
}

INSTANTIATE_TEST_SUITE_P(Docs, Transcripts, ::testing::ValuesIn(PagesWithTranscripts()),
                         [](const auto& page) {
                           return absl::StrReplaceAll(page.param,
                                                      {{"/", "_"}, {"-", "_"}, {".md", ""}});
                         });

TEST(TranscriptLines, MatchWholeAndInOrder) {
  EXPECT_TRUE(Shows("a [1]\nb 0.25\nc\n", {"a [1]", "b 0.2..."}));
  EXPECT_FALSE(Shows("a\nb\n", {"b", "a"}));
  EXPECT_FALSE(Shows("b 0.25\n", {"b 0.2"}));
}

}  // namespace
}  // namespace shiftcert::test
