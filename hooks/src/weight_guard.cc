#include "weight_guard.h"

#include <ATen/ATen.h>

namespace shiftcert::internal {
namespace {

constexpr int64_t kSampledPerTensor = 64;

}  // namespace

WeightGuard::WeightGuard(std::vector<at::Tensor> tensors) : disturbed_(at::zeros({}, at::kBool)) {
  Watch(std::move(tensors));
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
    // An odd stride does not keep to one column of a matrix of even width.
    const int64_t stride = tensor.numel() / kSampledPerTensor | 1;
    views_[i] = tensor.detach().flatten().slice(0, 0, tensor.numel(), stride);
  }
  return at::cat(views_).nan_to_num_();
}

void WeightGuard::Inspect() { disturbed_ = disturbed_ | Sample().ne(accepted_).any(); }

bool WeightGuard::Unchanged() const {
  return at::equal(Sample().to(accepted_.options()), accepted_);
}

void WeightGuard::Exchange(SavedState& saved) {
  saved.Field("guard_disturbed", disturbed_);
  saved.Field("guard_sample", accepted_);
}

}  // namespace shiftcert::internal
