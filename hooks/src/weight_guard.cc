#include "weight_guard.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "shiftcert/monitor/internal/checksum.h"

namespace shiftcert::internal {
namespace {

constexpr int64_t kSampledPerTensor = 64;

std::vector<double> Checksums(const std::vector<at::Tensor>& tensors) {
  std::vector<double> checksums;
  for (const at::Tensor& tensor : tensors) {
    const at::Tensor host = tensor.detach().cpu().contiguous();
    checksums.push_back(Crc32c({static_cast<const char*>(host.data_ptr()), host.nbytes()}));
  }
  return checksums;
}

}  // namespace

WeightGuard::WeightGuard(std::vector<at::Tensor> tensors) : disturbed_(at::zeros({}, at::kBool)) {
  Watch(std::move(tensors));
  frozen_ = tensors_;
  std::erase_if(frozen_, [](const at::Tensor& tensor) { return tensor.requires_grad(); });
  frozen_checksums_ = Checksums(frozen_);
}

void WeightGuard::Watch(std::vector<at::Tensor> tensors) {
  std::erase_if(tensors,
                [](const at::Tensor& tensor) { return !tensor.defined() || tensor.numel() == 0; });
  tensors_ = std::move(tensors);
  views_.assign(tensors_.size(), {});
  Accept();
}

at::Tensor WeightGuard::Sample() const {
  if (tensors_.empty()) return at::zeros({1});
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const at::Tensor& tensor = tensors_[i];
    if (views_[i].defined() && views_[i].is_alias_of(tensor)) continue;
    // A stride that shares no factor with the width does not keep to a few columns.
    int64_t stride = std::max<int64_t>(tensor.numel() / kSampledPerTensor, 1);
    while (std::gcd(stride, tensor.numel()) != 1) ++stride;
    views_[i] = tensor.detach().flatten().slice(0, 0, tensor.numel(), stride);
  }
  return at::cat(views_).nan_to_num_();
}

void WeightGuard::Inspect() { disturbed_ = disturbed_ | Sample().ne(accepted_).any(); }

bool WeightGuard::Unchanged() const {
  return at::equal(Sample().to(accepted_.options()), accepted_);
}

void WeightGuard::InspectFrozen() const {
  if (Checksums(frozen_) != frozen_checksums_) disturbed_ = at::ones_like(disturbed_);
}

void WeightGuard::Exchange(SavedState& saved) {
  saved.Field("guard_disturbed", disturbed_);
  saved.Field("guard_sample", accepted_);
  saved.Field("guard_frozen_checksums", frozen_checksums_);
}

}  // namespace shiftcert::internal
