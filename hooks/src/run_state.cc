#include "run_state.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "conditions.h"
#include "precision.h"
#include "shiftcert/core/internal/certificate_builder.h"
#include "shiftcert/hooks/losses.h"
#include "shiftcert/hooks/tensor_files.h"
#include "shiftcert/monitor/internal/claims.h"

namespace shiftcert::internal {
namespace {

constexpr int64_t kFormatVersion = 1;

std::vector<Claim> PendingClaims(const Claim& claim) {
  const Claim holdout = HoldoutClaim(claim.loss);
  return claim == holdout ? std::vector{claim} : std::vector{claim, holdout};
}

}  // namespace

RunState::RunState(const Claim& claim, const torch::nn::Module& module,
                   torch::optim::Optimizer& optimizer, std::vector<at::Tensor> guarded,
                   double delta)
    : claim(claim),
      module(module),
      optimizer(optimizer),
      guard(std::move(guarded)),
      ledger(*DeltaLedger::Create(delta)),
      progress{.non_finite = at::zeros({}, at::kLong)},
      board(std::make_shared<Board>(PendingClaims(claim))),
      attached_tensors_(AllTensors(module)) {}

void RunState::FinishStep(const at::Tensor& mean_loss) {
  ++progress.steps;
  progress.loss = mean_loss;
  progress.learning_rates.clear();
  for (const auto& group : optimizer.param_groups()) {
    progress.learning_rates.push_back(group.options().get_lr());
  }
  board->Show(progress);
}

absl::Status RunState::CountNonFinite(const at::Tensor& count, std::string_view what) {
  if (count.is_cpu() && count.item<int64_t>() == 0) return absl::OkStatus();
  progress.non_finite = progress.non_finite + count;
  if (!count.is_cpu()) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("step ", progress.steps + 1, " met ", count.item<int64_t>(), " ", what));
}

absl::Status RunState::DropIfNonFinite(const at::Tensor& loss, at::Tensor& gradient) {
  const at::Tensor bad = ~(gradient.sum() + loss.detach().sum()).isfinite();
  if (!bad.is_cpu() || bad.item<bool>()) gradient.masked_fill_(bad, 0);
  return CountNonFinite(bad,
                        "loss or gradient that is NaN or infinite; its gradient was taken as zero");
}

void RunState::Refute(std::string condition) {
  if (refuted_.empty()) refuted_ = std::move(condition);
  board->Withdraw(claim);
}

bool RunState::Disturbed() const {
  return guard.Disturbed() ||
         !std::ranges::equal(AllTensors(module), attached_tensors_, &at::Tensor::is_same);
}

Basis RunState::BasisOf(std::string method, std::vector<Assumption> assumptions,
                        std::optional<Schedule> schedule) const {
  assumptions.push_back(
      {"The initial weights and the settings, bar a choice that was paid for, do not depend on the "
       "counted rows.",
       Standing::kAssumed});
  guard.InspectFrozen();
  assumptions.push_back({"Nothing changed the weights behind the run's back.",
                         Disturbed() ? Standing::kRefuted : Standing::kChecked});
  if (schedule) {
    assumptions.push_back(
        {"Learning rates, batches and the number of steps were fixed beforehand.",
         schedule == Schedule::kFixedBeforehand ? Standing::kAssumed : Standing::kRefuted});
  }
  if (!refuted_.empty()) assumptions.push_back({refuted_, Standing::kRefuted});
  const Standing weakest = std::ranges::max(assumptions, {}, &Assumption::standing).standing;
  Evidence evidence = Evidence::kProved;
  if (weakest == Standing::kDeclared) evidence = Evidence::kDeclared;
  if (weakest == Standing::kRefuted) evidence = Evidence::kEstimated;
  return {evidence, std::move(method), 0, std::move(assumptions)};
}

absl::StatusOr<LossSummary> RunState::Evaluate(const RowLosses& losses,
                                               const at::Tensor& rows) const {
  const at::NoGradGuard no_grad;
  ForgetCastWeights();
  const at::Tensor values = losses(rows);
  if (values.defined() && values.numel() != rows.numel()) {
    return absl::InvalidArgumentError(
        "the function must return one loss for each row that it is given");
  }
  return SummariseLosses(values, claim.loss);
}

absl::StatusOr<Certificate> RunState::Stamped(const Certificate& certificate) const {
  Provenance provenance = {data, progress.steps};
  if (certificate.claim().subject == Subject::kWeights) {
    // Delta has been spent, so a module that no file can hold still gets its certificate.
    const auto weights = HashTensors(FileRole::kModel, "weights.safetensors", TensorsOf(module));
    if (weights.ok()) provenance.files.push_back(*weights);
  }
  return CertificateBuilder(certificate.claim(), certificate).About(std::move(provenance)).Build();
}

absl::StatusOr<Certificate> RunState::Published(absl::StatusOr<Certificate> certificate) {
  if (certificate.ok()) certificate = Stamped(*certificate);
  if (certificate.ok()) board->Show(*certificate);
  return certificate;
}

void RunState::Exchange(SavedState& saved) {
  saved.Setting("format_version", kFormatVersion);
  saved.Setting("route", claim.route);
  // A range that the run computed may differ in its last digits on another machine.
  std::vector loss{claim.loss.floor, claim.loss.ceiling};
  saved.Field("loss", loss);
  saved.Require(loss.size() == 2 &&
                    std::abs(loss[0] - claim.loss.floor) + std::abs(loss[1] - claim.loss.ceiling) <=
                        1e-12 * claim.loss.width(),
                "loss");
  saved.Field("steps", progress.steps);
  saved.Require(progress.steps >= 0 && progress.steps < 0x1p53, "steps");
  saved.Field("non_finite", progress.non_finite);
  saved.Require(progress.non_finite.item<int64_t>() >= 0, "non_finite");
  saved.Field("refuted", refuted_);
  guard.Exchange(saved);
  ExchangeLedger(saved);
}

void RunState::ExchangeLedger(SavedState& saved) {
  saved.Setting("delta", ledger.total());
  int64_t count = std::ssize(ledger.charges());
  saved.Field("charges", count);
  DeltaLedger restored = *DeltaLedger::Create(ledger.total());
  for (int64_t i = 0; i < count && saved.status().ok(); ++i) {
    DeltaLedger::Charge charge = saved.reading() ? DeltaLedger::Charge{} : ledger.charges()[i];
    saved.Field(absl::StrCat("charge_", i, "_purpose"), charge.purpose);
    saved.Field(absl::StrCat("charge_", i, "_delta"), charge.delta);
    saved.Require(restored.Spend(charge.delta, charge.purpose).ok(), "charges");
  }
  if (saved.reading()) ledger = std::move(restored);
}

}  // namespace shiftcert::internal
