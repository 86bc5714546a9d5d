#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/core/quantities.h"
#include "shiftcert/estimators/cell_counts.h"

namespace shiftcert::estimators {

struct ClassMix {
  // The most likely share of each class in deployment. No bound.
  std::vector<double> estimate;
  // If only the class mix moves, then with probability 1 - delta every share lies in its range and
  // `shift` bounds KL(train || deploy) between whole rows. Hence its evidence is kDeclared.
  std::vector<double> low;
  std::vector<double> high;
  KlTrainDeploy shift;
  // No class mix explains the predictions. The ranges are then [0, 1] and the shift is infinite.
  bool refuted = false;
};

// The class mix in deployment, without deployment labels. `confusion` counts rows of the training
// law that the model never trained on, in cell label * predicted.cells() + prediction. Their labels
// stand for the training mix, so they must not be balanced or otherwise chosen by class.
// `predicted` counts deployment rows. A "prediction" may be the cell of any view. For one look;
// charges `delta` to `ledger` unless refused. Cost: cubic in the classes.
// Proof note: docs/proofs/label-shift.md.
absl::StatusOr<ClassMix> InferClassMix(const CellCounts& confusion, const CellCounts& predicted,
                                       DeltaLedger& ledger, double delta);

}  // namespace shiftcert::estimators
