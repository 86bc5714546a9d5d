#include "shiftcert/core/internal/files.h"

#include <sys/stat.h>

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

TEST(Files, ASecretIsForItsOwnerAloneWhateverItReplaces) {
  const ScratchFolder folder;
  const std::string path = folder.Write("plan", "");
  using std::filesystem::perms;
  std::filesystem::permissions(path, perms::all);
  Must(internal::WriteFileAtomically(path, "key", internal::Readers::kOwner));
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);
}

TEST(Files, FailuresNameTheFileAndTheCause) {
  const ScratchFolder folder;
  EXPECT_THAT(ErrorOf(internal::WriteFileAtomically(folder.Path("missing/state"), "")),
              Mentions("missing/state", "No such file"));
  EXPECT_THAT(ErrorOf(internal::ReadFile(folder.Write("long", "12345"), 4)),
              Mentions("long", "limit of 4 bytes"));
}

TEST(Files, AWriteGoesThroughALink) {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.Write("state", "old"), folder.Path("link"));
  Must(internal::WriteFileAtomically(folder.Path("link"), "new"));
  EXPECT_EQ(Contents(folder.Path("state")), "new");
  std::filesystem::create_symlink("not_yet", folder.Path("early_link"));
  Must(internal::WriteFileAtomically(folder.Path("early_link"), "first"));
  EXPECT_EQ(Contents(folder.Path("not_yet")), "first");
}

TEST(Files, APipeIsNotReplaced) {
  const ScratchFolder folder;
  ASSERT_EQ(::mkfifo(folder.Path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(ErrorOf(internal::WriteFileAtomically(folder.Path("pipe"), "")),
              Mentions("no regular file"));
}

}  // namespace
}  // namespace shiftcert::test
