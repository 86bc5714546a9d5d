#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "shiftcert/estimators/rows.h"
#include "shiftcert/estimators/views.h"

namespace shiftcert::estimators {

// k-means cells of logits or embeddings, under the rules of views.h. Distances are Euclidean in the
// units given. A rare cluster is dissolved into its neighbours.
class ClusterView {
 public:
  struct State {
    int dimensions = 0;
    std::vector<double> centres;  // One after another.
  };

  // Every value must be finite. Cost: up to 50 passes of rows * columns * max_cells.
  static absl::StatusOr<ClusterView> Fit(const Rows& rows, const ViewOptions& options = {},
                                         uint64_t seed = 0);
  static absl::StatusOr<ClusterView> FromState(State state);

  // Nothing for a row of another length, or with a value that is not finite.
  std::optional<int> Cell(std::span<const double> row) const;
  int cells() const { return static_cast<int>(state_.centres.size()) / state_.dimensions; }
  const State& state() const { return state_; }

 private:
  explicit ClusterView(State state) : state_(std::move(state)) {}
  State state_;
};

}  // namespace shiftcert::estimators
