#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <utility>

#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/core/internal/mint.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/core/quantities.h"
#include "shiftcert/estimators/cell_divergence.h"

// From cell counts to the shift that a theorem takes:
//
//   auto cells = UpperCellShift<CellKlTrainDeploy>(train, deploy, 0.01, ledger);
//   auto gamma = DeclareRowShift(*cells, FixedView{"the label"}, /*residual=*/0);
//
// Guarantees and costs are those of cell_divergence.h.
namespace shiftcert::internal {

struct CellKlTrainDeployKind : Scalar {
  static constexpr std::string_view kName = "cell_kl_train_deploy";
  static constexpr double kOrder = 1;
  static constexpr bool kTrainFirst = true;
};
struct CellKlDeployTrainKind : Scalar {
  static constexpr std::string_view kName = "cell_kl_deploy_train";
  static constexpr double kOrder = 1;
  static constexpr bool kTrainFirst = false;
};
struct CellRenyi2TrainDeployKind : Scalar {
  static constexpr std::string_view kName = "cell_renyi2_train_deploy";
  static constexpr double kOrder = 2;
  static constexpr bool kTrainFirst = true;
};
struct KlTrainDeployGivenModelKind : Scalar {
  static constexpr std::string_view kName = "kl_train_deploy_given_model";
};

// Calls a function of cell_divergence.h with the divergence and direction that the quantity names.
template <class Kind, class Function, class... Rest>
auto CallInDirection(const Quantity<Kind>* /*tag*/, Function function,
                     const estimators::CellCounts& train, const estimators::CellCounts& deploy,
                     Rest&&... rest) {
  return function(estimators::Divergence::Renyi(Kind::kOrder), Kind::kTrainFirst ? train : deploy,
                  Kind::kTrainFirst ? deploy : train, std::forward<Rest>(rest)...);
}

}  // namespace shiftcert::internal

namespace shiftcert::estimators {

// Divergences between the laws of cells. No theorem takes them: rows may differ by far more.
using CellKlTrainDeploy = Quantity<shiftcert::internal::CellKlTrainDeployKind>;
using CellKlDeployTrain = Quantity<shiftcert::internal::CellKlDeployTrainKind>;
using CellRenyi2TrainDeploy = Quantity<shiftcert::internal::CellRenyi2TrainDeployKind>;

// KL(train || deploy) between whole rows, as declared for one trained model. It carries that
// model's risk across the shift, by bounds::KlInverseUpper. It is no KlTrainDeploy, because
// Theorems 5, 8 and 9 need a shift that does not depend on the training set.
using KlTrainDeployGivenModel = Quantity<shiftcert::internal::KlTrainDeployGivenModelKind>;

// A lower confidence bound on `Shift`, and so on the same divergence between whole rows.
template <class Shift>
struct AtLeast : ConfidenceBound {};

// `Shift` is one of the three Cell types above.
template <class Shift>
absl::StatusOr<Shift> UpperCellShift(const CellCounts& train, const CellCounts& deploy,
                                     double delta, DeltaLedger& ledger, Looks looks = Looks::kOne) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      ConfidenceBound bound,
      shiftcert::internal::CallInDirection(static_cast<const Shift*>(nullptr), CellDivergenceUpper,
                                           train, deploy, delta, ledger, looks));
  return shiftcert::internal::Mint::From<Shift>(bound.value, std::move(bound.basis));
}

template <class Shift>
absl::StatusOr<AtLeast<Shift>> LowerCellShift(const CellCounts& train, const CellCounts& deploy,
                                              double delta, DeltaLedger& ledger,
                                              Looks looks = Looks::kOne) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      ConfidenceBound bound,
      shiftcert::internal::CallInDirection(static_cast<const Shift*>(nullptr), CellDivergenceLower,
                                           train, deploy, delta, ledger, looks));
  return AtLeast<Shift>{std::move(bound)};
}

// Corrected for bias, so it may be negative. Its evidence is kEstimated.
template <class Shift>
absl::StatusOr<Shift> EstimateCellShift(const CellCounts& train, const CellCounts& deploy) {
  SHIFTCERT_ASSIGN_OR_RETURN(CellEstimate estimate, shiftcert::internal::CallInDirection(
                                                        static_cast<const Shift*>(nullptr),
                                                        EstimateCellDivergence, train, deploy));
  return Shift::Estimated(estimate.value, std::move(estimate.basis.method));
}

// The claim that a view was fixed independently of the training set, as the label or a group is.
// The name completes "cells of ...".
struct FixedView {
  std::string name;
};
// A view that depends on the trained model, such as its predicted class, or on its training rows.
// The counted rows must then be ones that the model never trained on.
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
