#include "shiftcert/hooks/tensor_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "boundary.h"
#include "shiftcert/core/internal/files.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/report/internal/json_values.h"
#include "shiftcert/report/internal/sha256.h"

namespace shiftcert {
namespace {

static_assert(std::endian::native == std::endian::little);

// In the order of the safetensors library, which then sorts by name. Stored hashes depend on it.
using Type = std::pair<at::ScalarType, std::string_view>;
constexpr std::array<Type, 10> kTypes = {{{at::kLong, "I64"},
                                          {at::kDouble, "F64"},
                                          {at::kFloat, "F32"},
                                          {at::kInt, "I32"},
                                          {at::kBFloat16, "BF16"},
                                          {at::kHalf, "F16"},
                                          {at::kShort, "I16"},
                                          {at::kChar, "I8"},
                                          {at::kByte, "U8"},
                                          {at::kBool, "BOOL"}}};

absl::Status Serialise(const NamedTensors& tensors,
                       const std::function<void(std::string_view)>& emit) {
  for (const auto& [name, tensor] : tensors) {
    if (name == "__metadata__") return absl::InvalidArgumentError("'__metadata__' is reserved");
    if (tensor.defined() && tensor.layout() == at::kStrided &&
        std::ranges::count(kTypes, tensor.scalar_type(), &Type::first) > 0) {
      continue;
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "'", name, "' must be a dense tensor of booleans, integers or real numbers; got ",
        tensor.toString()));
  }
  internal::Json header = internal::Json::object();
  std::vector<at::Tensor> ordered;
  size_t end = 0;
  for (const auto& [type, type_name] : kTypes) {
    for (const auto& [name, tensor] : tensors) {
      if (tensor.scalar_type() != type) continue;
      const size_t start = std::exchange(end, end + tensor.nbytes());
      header[name] = {
          {"dtype", type_name}, {"shape", tensor.sizes().vec()}, {"data_offsets", {start, end}}};
      ordered.push_back(tensor);
    }
  }
  std::string text = internal::Dump(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  emit({length.data(), length.size()});
  emit(text);
  for (const at::Tensor& tensor : ordered) {
    const at::Tensor host = tensor.detach().cpu().resolve_neg().contiguous();
    if (host.numel() > 0) emit({static_cast<const char*>(host.data_ptr()), host.nbytes()});
  }
  return absl::OkStatus();
}

}  // namespace

NamedTensors TensorsOf(const torch::nn::Module& module) {
  NamedTensors tensors;
  for (const auto& listed : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : listed) {
      if (item.value().defined()) tensors[item.key()] = item.value().detach();
    }
  }
  return tensors;
}

absl::StatusOr<FileHash> HashTensors(FileRole role, std::string name, const NamedTensors& tensors) {
  return internal::Guarded("HashTensors", [&]() -> absl::StatusOr<FileHash> {
    internal::Sha256 hash;
    SHIFTCERT_RETURN_IF_ERROR(Serialise(tensors, [&](std::string_view part) { hash.Add(part); }));
    SHIFTCERT_ASSIGN_OR_RETURN(std::string digits, hash.Finish());
    return FileHash{role, std::move(name), std::move(digits)};
  });
}

absl::Status WriteTensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  return internal::Guarded("WriteTensors", [&] {
    std::string bytes;
    SHIFTCERT_RETURN_IF_ERROR(Serialise(tensors, [&](std::string_view part) { bytes += part; }));
    return internal::WriteFileAtomically(path, bytes);
  });
}

}  // namespace shiftcert
