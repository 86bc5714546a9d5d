#include <absl/strings/str_cat.h>

#include "shiftcert/bounds/holdout.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/mint.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/monitor/certify.h"
#include "shiftcert/monitor/internal/claims.h"
#include "training/route_parts.h"

namespace shiftcert {

absl::StatusOr<Certificate> CertifyHoldout(const LossSummary& held_out, DeltaLedger& ledger,
                                           double delta, int64_t candidates) {
  SHIFTCERT_RETURN_IF_ERROR(internal::Check("CertifyHoldout")
                                .Delta("delta", delta)
                                .AtLeast("candidates", candidates, 1)
                                .status());
  const LossRange loss = held_out.range();
  const int64_t rows = held_out.rows();
  const double each = delta / static_cast<double>(candidates);
  SHIFTCERT_ASSIGN_OR_RETURN(
      const double risk,
      held_out.counts_errors()
          ? bounds::ClopperPearsonUpper(static_cast<int64_t>(held_out.sum()), rows, each)
          : bounds::ChernoffKlUpper(loss.ToUnit(held_out.mean()), rows, each));
  SHIFTCERT_RETURN_IF_ERROR(ledger.Spend(delta, "hold-out bound"));
  auto builder = internal::ForIndependentRows(internal::HoldoutClaim(loss));
  builder.Assume("The model never saw the held-out rows.", Standing::kAssumed);
  if (candidates > 1) {
    builder.Assume("The candidates, and their number, were fixed without the held-out rows.",
                   Standing::kAssumed);
  }
  return builder.Fact("rows", static_cast<double>(rows))
      .Fact(held_out.counts_errors() ? "errors" : "loss_sum", held_out.sum())
      .Fact("candidates", static_cast<double>(candidates))
      .Spent("delta", delta)
      .RaiseTo("held_out_loss", held_out.mean())
      .RaiseTo("sampling", loss.FromUnit(risk))
      .Build();
}

absl::StatusOr<Certificate> CarryAcrossShift(const Certificate& risk, const KlTrainDeploy& shift) {
  Claim claim = risk.claim();
  SHIFTCERT_RETURN_IF_ERROR(
      internal::Check("CarryAcrossShift")
          .That(claim.target == Target::kRisk && claim.population == Population::kTraining,
                absl::StrCat("the certificate must bound the risk in training; got the ",
                             Name(claim.target), " in ", Name(claim.population)))
          .Range("the loss range", claim.loss)
          .NonNegative("shift", internal::Usable(shift))
          .status());
  SHIFTCERT_ASSIGN_OR_RETURN(
      const double carried,
      bounds::KlInverseUpper(std::clamp(claim.loss.ToUnit(risk.bound()), 0.0, 1.0),
                             internal::Usable(shift)));
  claim.population = Population::kDeployment;
  return internal::CertificateBuilder(claim, risk)
      .Use(shift)
      .RaiseTo("shift", claim.loss.FromUnit(carried))
      .Build();
}

absl::StatusOr<Certificate> CarryAcrossShift(const Certificate& risk,
                                             const KlTrainDeployGivenModel& shift) {
  // The step uses the divergence as a fact about two laws, however that fact was learned.
  return CarryAcrossShift(risk, internal::Mint::From<KlTrainDeploy>(shift.value(), shift.basis()));
}

}  // namespace shiftcert
