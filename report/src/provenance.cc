#include "shiftcert/report/provenance.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <system_error>
#include <vector>

#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/report/internal/json_values.h"

namespace shiftcert {

absl::StatusOr<FileHash> HashFile(FileRole role, const std::filesystem::path& path) {
  const auto failure = [&](std::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("cannot hash ", path.string(), ": ", why));
  };
  // Hashing a pipe would use up the bytes that the certificate is meant to be about.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return failure(error ? error.message() : "it is not a regular file");
  }
  std::ifstream file(path, std::ios::binary);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free);
  bool hashing = state && EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr) == 1;
  std::vector<char> block(1 << 20);
  while (hashing && file) {
    file.read(block.data(), std::ssize(block));
    hashing = EVP_DigestUpdate(state.get(), block.data(), file.gcount()) == 1;
  }
  std::array<unsigned char, 32> digest{};
  if (!hashing || EVP_DigestFinal_ex(state.get(), digest.data(), nullptr) != 1) {
    return failure("OpenSSL could not compute SHA-256");
  }
  if (file.bad() || !file.eof()) return failure("it cannot be read");
  return FileHash{role, path.filename().string(),
                  absl::BytesToHexString(std::string(digest.begin(), digest.end()))};
}

absl::StatusOr<std::vector<FileHash>> HashFiles(const std::vector<std::string>& data,
                                                const std::vector<std::string>& models) {
  std::vector<FileHash> hashes;
  for (const FileRole role : {FileRole::kData, FileRole::kModel}) {
    for (const std::string& path : role == FileRole::kData ? data : models) {
      SHIFTCERT_ASSIGN_OR_RETURN(hashes.emplace_back(), HashFile(role, path));
    }
  }
  return hashes;
}

std::string ToJson(const Certificate& certificate, const Provenance& provenance) {
  return internal::Dump(internal::CertificateJson(certificate, provenance));
}

}  // namespace shiftcert
