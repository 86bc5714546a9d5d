#pragma once

#include <string_view>

#include "shiftcert/core/evidence.h"
#include "shiftcert/core/row_profile.h"

// The inputs of the theorems. Information and divergence are in nats.
namespace shiftcert {
namespace internal {

struct Scalar {
  using Value = double;
};
struct PerRow {
  using Value = RowProfile;
};

struct KlTrainDeployKind : Scalar {
  static constexpr std::string_view kName = "kl_train_deploy";
};
struct KlTrainDeployGivenModelKind : Scalar {
  static constexpr std::string_view kName = "kl_train_deploy_given_model";
};
struct KlDeployTrainKind : Scalar {
  static constexpr std::string_view kName = "kl_deploy_train";
};
struct Renyi2TrainDeployKind : Scalar {
  static constexpr std::string_view kName = "renyi2_train_deploy";
};
struct MisspecificationKind : Scalar {
  static constexpr std::string_view kName = "misspecification";
};
struct RowInformationKind : PerRow {
  static constexpr std::string_view kName = "row_information";
};
struct DatasetInformationKind : Scalar {
  static constexpr std::string_view kName = "dataset_information";
};
struct Renyi2InformationKind : Scalar {
  static constexpr std::string_view kName = "renyi2_information";
};
struct RowStabilityKind : PerRow {
  static constexpr std::string_view kName = "row_stability";
};
struct BaseExcessRiskKind : Scalar {
  static constexpr std::string_view kName = "base_excess_risk";
};
struct SubGaussianKind : Scalar {
  static constexpr std::string_view kName = "sigma2";
};
struct LipschitzKind : Scalar {
  static constexpr std::string_view kName = "lipschitz";
};

}  // namespace internal

// KL(train || deploy) between the laws of whole rows: the paper's gamma.
using KlTrainDeploy = Quantity<internal::KlTrainDeployKind>;
// The same, measured on a view that depends on the trained model. It carries that model's risk
// across the shift, but Theorems 5, 8 and 9 need a shift that owes nothing to the training set.
using KlTrainDeployGivenModel = Quantity<internal::KlTrainDeployGivenModelKind>;
// KL(deploy || train). No theorem of the paper accepts it.
using KlDeployTrain = Quantity<internal::KlDeployTrainKind>;
// The Renyi divergence of order 2, D_2(train || deploy), between the laws of whole rows.
using Renyi2TrainDeploy = Quantity<internal::Renyi2TrainDeployKind>;
// The least KL(true law || a law of the model class).
using Misspecification = Quantity<internal::MisspecificationKind>;
// I(W;Z_i), between the trained weights and each training row.
using RowInformation = Quantity<internal::RowInformationKind>;
// I(W;S), between the trained weights and the whole training set.
using DatasetInformation = Quantity<internal::DatasetInformationKind>;
// J = D_2(P_WS || P_W P_S), between the trained weights and the whole training set.
using Renyi2Information = Quantity<internal::Renyi2InformationKind>;
// beta_i: the most that replacing row i can move the loss at any point.
using RowStability = Quantity<internal::RowStabilityKind>;
// Theorem 10's epsilon: the excess risk when the law lies inside the model class.
using BaseExcessRisk = Quantity<internal::BaseExcessRiskKind>;
// The loss's sub-Gaussian constant sigma^2.
using SubGaussianConstant = Quantity<internal::SubGaussianKind>;
// The largest norm of one row's gradient.
using LipschitzConstant = Quantity<internal::LipschitzKind>;

}  // namespace shiftcert
