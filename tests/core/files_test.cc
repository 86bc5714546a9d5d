#include "shiftcert/core/internal/files.h"

#include "support/files.h"
#include "support/status.h"

namespace shiftcert::test {
namespace {

TEST(Files, AWriteReplacesTheFileAndLeavesNoDraft) {
  const ScratchFolder folder;
  const std::string path = folder.Write("state", "old and longer");
  Must(internal::WriteFileAtomically(path, "new"));
  EXPECT_EQ(Contents(path), "new");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.Path())), 1);
}

TEST(Files, FailuresNameTheFileAndTheCause) {
  const ScratchFolder folder;
  EXPECT_THAT(ErrorOf(internal::WriteFileAtomically(folder.Path("missing/state"), "")),
              Mentions("missing/state", "No such file"));
  EXPECT_THAT(ErrorOf(internal::ReadFile(folder.Write("long", "12345"), 4)),
              Mentions("long", "limit of 4 bytes"));
}

}  // namespace
}  // namespace shiftcert::test
