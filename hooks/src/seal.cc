#include "seal.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <string_view>

#include "shiftcert/monitor/internal/checksum.h"

namespace shiftcert::internal {
namespace {

constexpr char kChecksum[] = "checksum";

// A sum, so that the order of the fields does not matter.
int64_t ChecksumOf(const SavedState::Fields& fields) {
  int64_t sum = 0;
  for (const auto& field : fields) {
    if (field.key() == kChecksum) continue;
    const at::Tensor value = field.value().cpu().contiguous();
    const std::string_view bytes(static_cast<const char*>(value.data_ptr()), value.nbytes());
    sum += Crc32c(absl::StrCat(field.key(), " ", c10::toString(value.scalar_type()), " ",
                               absl::StrJoin(value.sizes(), "x"), " ", Crc32c(bytes)));
  }
  return sum;
}

}  // namespace

SavedState::Fields Sealed(const SavedState::Fields& fields) {
  SavedState::Fields sealed = fields.copy();
  sealed.insert_or_assign(kChecksum, at::scalar_tensor(ChecksumOf(fields), at::kLong));
  return sealed;
}

bool IsSealed(const SavedState::Fields& fields) {
  int64_t checksum = -1;
  SavedState::ForReading(fields).Field(kChecksum, checksum);
  return checksum == ChecksumOf(fields);
}

}  // namespace shiftcert::internal
