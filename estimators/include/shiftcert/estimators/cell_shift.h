#pragma once

#include <absl/status/statusor.h>

#include <concepts>
#include <string>
#include <string_view>

#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/core/quantities.h"
#include "shiftcert/estimators/cell_divergence.h"

// From cell counts to the shift that a theorem takes:
//
//   auto cells = CellShiftUpper<CellKlTrainDeploy>(train, deploy, ledger, 0.01);
//   auto gamma = DeclareRowShift(*cells, FixedView{"the label"}, /*residual=*/0);
//
// Guarantees and costs are those of cell_divergence.h.
namespace shiftcert::internal {

struct CellKlTrainDeployKind : Scalar {
  static constexpr std::string_view kName = "cell_kl_train_deploy";
};
struct CellRenyi2TrainDeployKind : Scalar {
  static constexpr std::string_view kName = "cell_renyi2_train_deploy";
};

template <class Shift>
concept ShiftOfCells = std::same_as<Shift, Quantity<CellKlTrainDeployKind>> ||
                       std::same_as<Shift, Quantity<CellRenyi2TrainDeployKind>>;

}  // namespace shiftcert::internal

namespace shiftcert::estimators {

// Divergences between the laws of cells. No theorem takes them: rows may differ by far more.
using CellKlTrainDeploy = Quantity<shiftcert::internal::CellKlTrainDeployKind>;
using CellRenyi2TrainDeploy = Quantity<shiftcert::internal::CellRenyi2TrainDeployKind>;

// CellDivergenceUpper, for `Shift` one of the two Cell types above. Its evidence is kConfident.
template <shiftcert::internal::ShiftOfCells Shift>
absl::StatusOr<Shift> CellShiftUpper(const CellCounts& train, const CellCounts& deploy,
                                     DeltaLedger& ledger, double delta, Looks looks = Looks::kOne);

// Corrected for bias, so it may be negative. Its evidence is kEstimated.
template <shiftcert::internal::ShiftOfCells Shift>
absl::StatusOr<Shift> EstimateCellShift(const CellCounts& train, const CellCounts& deploy);

// The claim that a view was fixed independently of the training set, as the label or a group is.
// The name completes "cells of ...".
struct FixedView {
  std::string name;
};
// A view that depends on the trained model, such as its predicted class, or on its training rows.
// The counted rows must then be ones that the model was neither trained nor chosen on.
struct ModelView {
  std::string name;
};

// Adds the user's claim that, within a cell, rows differ between training and deployment by at most
// `residual`: on average over the training cells for KL, in every cell for Renyi-2. Even for 0 this
// is a claim that no label-free data can confirm, so the evidence is kDeclared, or stays
// kEstimated. The delta is kept. A negative estimate counts as 0.
absl::StatusOr<KlTrainDeploy> DeclareRowShift(const CellKlTrainDeploy& cells, const FixedView& view,
                                              double residual);
absl::StatusOr<Renyi2TrainDeploy> DeclareRowShift(const CellRenyi2TrainDeploy& cells,
                                                  const FixedView& view, double residual);
absl::StatusOr<KlTrainDeployGivenModel> DeclareRowShift(const CellKlTrainDeploy& cells,
                                                        const ModelView& view, double residual);

}  // namespace shiftcert::estimators
