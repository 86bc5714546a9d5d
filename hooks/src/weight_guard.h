#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "saved_state.h"

namespace shiftcert::internal {

// Notices when something other than the run changes a module's tensors, such as a stray
// optimizer.step(). Each step compares a sample of each tensor, on the tensor's own device. A
// sparse update can miss the sample, so the frozen tensors are also read in full now and then.
// It is a guard against mistakes, not against an adversary.
class WeightGuard {
 public:
  explicit WeightGuard(std::vector<at::Tensor> tensors);

  // Takes the current values as the run's own work.
  void Accept() { accepted_ = Sample(); }
  // Remembers any change since Accept.
  void Inspect();
  // These wait for the device.
  bool Unchanged() const;  // Since Accept.
  bool Disturbed() const { return disturbed_.item<bool>() || !Unchanged(); }
  // Remembers any change at all to a tensor that was frozen at the start.
  void InspectFrozen() const;
  // Goes on with other tensors, and keeps what it has noticed.
  void Watch(std::vector<at::Tensor> tensors);
  // The numbers that it compares, as they are now.
  at::Tensor Sample() const;

  void Exchange(SavedState& saved);

 private:
  std::vector<at::Tensor> tensors_;
  // Views into the tensors, made again when a tensor's storage is replaced.
  mutable std::vector<at::Tensor> views_;
  at::Tensor accepted_;
  mutable at::Tensor disturbed_;
  std::vector<at::Tensor> frozen_;
  std::vector<double> frozen_checksums_;
};

}  // namespace shiftcert::internal
