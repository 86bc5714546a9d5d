#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

#include <Eigen/Core>
#include <memory>

namespace shiftcert {

// A uniform sample of the logits or embeddings that pass by, for the estimators:
//
//   estimators::EstimateKlTrainDeploy(*training_tap.Sample(), *serving_tap.Sample());
//
// It leaves the tensors and LibTorch's random stream untouched, keeps no graph, and stays on the
// tensors' device until Sample is called. Thread-safe.
class Tap {
 public:
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  static absl::StatusOr<Tap> Create(int64_t capacity = 10000, uint64_t seed = 0);

  Tap(Tap&&) noexcept;
  Tap& operator=(Tap&&) noexcept;
  ~Tap();

  // `values` is [rows, ...], with the same number of values per row in every call.
  absl::Status Record(const at::Tensor& values);
  // Starts again, as when the model has changed or a window has ended.
  void Clear();

  int64_t rows_seen() const;
  // Values that are not finite become NaN, which the estimators take as missing.
  absl::StatusOr<Matrix> Sample() const;

 private:
  struct Reservoir;
  explicit Tap(std::unique_ptr<Reservoir> reservoir);

  std::unique_ptr<Reservoir> reservoir_;
};

}  // namespace shiftcert
