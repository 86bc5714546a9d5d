#include "shiftcert/core/internal/files.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace shiftcert::internal {
namespace {

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags, mode_t mode = 0)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

bool WriteDurably(const Descriptor& file, std::string_view bytes) {
  if (file.number() < 0) return false;
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return ::fsync(file.number()) == 0;
}

absl::Status Failure(std::string_view action, const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", path.string()));
}

}  // namespace

std::filesystem::path LinkTarget(std::filesystem::path path) {
  constexpr int kMostLinks = 40;  // As Linux allows.
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes,
                                 Readers readers) {
  // A rename would put a plain file in the place of a device or a pipe.
  if (std::error_code absent; std::filesystem::is_other(path, absent)) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot replace ", path.string(), ": it is no regular file"));
  }
  // Likewise in the place of a link, whose target would then go stale.
  const std::filesystem::path target = LinkTarget(path);
  static std::atomic<int64_t> writes = 0;
  const std::filesystem::path draft =
      absl::StrCat(target.string(), ".", ::getpid(), ".", ++writes, ".tmp");
  ::unlink(draft.c_str());  // A dead process with this id may have left one, with another mode.
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL,
                        readers == Readers::kOwner ? 0600 : 0666);
  if (!WriteDurably(file, bytes) || ::rename(draft.c_str(), target.c_str()) != 0) {
    const absl::Status failure = Failure("write", path);
    ::unlink(draft.c_str());
    return failure;
  }
  // The rename is durable only once its folder is. Some file systems cannot sync a folder.
  const Descriptor folder(target.has_parent_path() ? target.parent_path() : ".", O_RDONLY);
  if (folder.number() >= 0 && ::fsync(folder.number()) != 0 && errno != EINVAL) {
    return Failure("sync the folder of", path);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, int64_t max_bytes) {
  const Descriptor file(path, O_RDONLY);
  if (file.number() < 0) return Failure("read", path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const ssize_t count = ::read(file.number(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Failure("read", path);
    bytes.append(block.data(), count);
    if (std::ssize(bytes) > max_bytes) {
      return absl::OutOfRangeError(
          absl::StrCat(path.string(), " is longer than the limit of ", max_bytes, " bytes"));
    }
  }
  return bytes;
}

}  // namespace shiftcert::internal
