#include "shiftcert/report/internal/sha256.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include <array>

namespace shiftcert::internal {

struct Sha256::State {
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{EVP_MD_CTX_new(),
                                                                  EVP_MD_CTX_free};
  bool sound = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
};

Sha256::Sha256() : state_(std::make_unique<State>()) {}
Sha256::~Sha256() = default;

void Sha256::Add(std::string_view bytes) {
  state_->sound =
      state_->sound && EVP_DigestUpdate(state_->context.get(), bytes.data(), bytes.size()) == 1;
}

absl::StatusOr<std::string> Sha256::Finish() {
  std::array<unsigned char, 32> digest{};
  if (!state_->sound || EVP_DigestFinal_ex(state_->context.get(), digest.data(), nullptr) != 1) {
    return absl::InternalError("OpenSSL could not compute SHA-256");
  }
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

}  // namespace shiftcert::internal
