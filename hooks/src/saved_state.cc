#include "saved_state.h"

#include <ATen/ATen.h>

#include "boundary.h"

namespace shiftcert::internal {

void SavedState::Require(bool holds, const std::string& name) {
  if (holds) return;
  status_.Update(absl::FailedPreconditionError(absl::StrCat(
      "the saved '", name, "' is missing or does not fit this run; attach with the same options")));
}

void SavedState::Field(const std::string& name, at::Tensor& value) {
  if (!reading_) {
    if (value.defined()) fields_.insert_or_assign(name, value.detach().to(at::kCPU, false, true));
    return;
  }
  const bool fits =
      fields_.contains(name) && (!value.defined() || fields_.at(name).sizes() == value.sizes());
  Require(fits, name);
  if (fits)
    value = value.defined() ? fields_.at(name).to(value.options(), false, true) : fields_.at(name);
}

void SavedState::Field(const std::string& name, std::vector<double>& values) {
  at::Tensor tensor = reading_ ? at::Tensor() : at::tensor(values, at::kDouble);
  Field(name, tensor);
  if (reading_ && tensor.defined()) values = ToVector<double>(tensor);
}

void SavedState::Field(const std::string& name, double& value) {
  at::Tensor tensor = at::scalar_tensor(value, at::kDouble);
  Field(name, tensor);
  value = tensor.item<double>();
}

void SavedState::Field(const std::string& name, int64_t& value) {
  at::Tensor tensor = at::scalar_tensor(value, at::kLong);
  Field(name, tensor);
  value = tensor.item<int64_t>();
}

void SavedState::Field(const std::string& name, bool& value) {
  int64_t number = value ? 1 : 0;
  Field(name, number);
  value = number != 0;
}

void SavedState::Field(const std::string& name, std::string& text) {
  std::vector<uint8_t> bytes(text.begin(), text.end());
  at::Tensor tensor = reading_ ? at::Tensor() : at::tensor(bytes, at::kByte);
  Field(name, tensor);
  if (!reading_ || !tensor.defined()) return;
  bytes = ToVector<uint8_t>(tensor);
  text.assign(bytes.begin(), bytes.end());
}

}  // namespace shiftcert::internal
