#include "shiftcert/hooks/noisy_run.h"

#include <ATen/ATen.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <limits>

#include "boundary.h"
#include "conditions.h"
#include "randomness.h"
#include "run_state.h"
#include "shiftcert/core/internal/mint.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/monitor/certify.h"
#include "shiftcert/monitor/internal/claims.h"
#include "shiftcert/monitor/internal/noise_accountant.h"
#include "shiftcert/monitor/internal/row_batches.h"

namespace shiftcert {
namespace {

using at::Tensor;
using internal::Guarded;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr char kRowsApart[] = "Each row's loss depends on that row and the weights alone.";

class NoisyState : public internal::RunState {
 public:
  NoisyState(torch::nn::Module& module, torch::optim::Optimizer& optimizer,
             const NoisyOptions& options)
      : RunState(internal::ExpectedGapClaim(options.loss), optimizer, internal::AllTensors(module),
                 options.delta),
        options_(options),
        engine_(internal::DistinctParameters(module)),
        accountant_(options.rows),
        randomness_(options.seed, engine_.parameters()[0].tensor.device()),
        sums_(engine_.parameters().size()) {
    progress.information = 0;
  }

  Tensor NextBatch() {
    if (!batch_ && options_.batches == Batches::kPoisson) {
      batch_ = randomness_.PoissonBatch(options_.rows, sampling_rate());
    }
    return at::tensor(batch_.value_or(std::vector<int64_t>()), at::kLong);
  }

  absl::Status UseBatch(const Tensor& rows) {
    if (options_.batches == Batches::kPoisson) {
      return absl::FailedPreconditionError(
          "shuffled batches are not Poisson batches; take them from NextBatch, or attach with "
          "Batches::kGiven");
    }
    if (rows_seen_ > 0) return absl::FailedPreconditionError("the last batch still needs its Step");
    SHIFTCERT_ASSIGN_OR_RETURN(std::vector<int64_t> batch, internal::ToRowIndices(rows));
    SHIFTCERT_RETURN_IF_ERROR(internal::CheckRows(batch, options_.rows));
    batch_ = std::move(batch);
    return absl::OkStatus();
  }

  absl::Status Accumulate(const Tensor& losses, bool last) {
    if (!batch_)
      return absl::FailedPreconditionError("there is no batch; call NextBatch or UseBatch first");
    const int64_t given = losses.defined() ? losses.numel() : 0;
    const int64_t due = std::ssize(*batch_) - rows_seen_;
    if (given > due || (last && given < due)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the batch has ", due, " rows left, but there are ", given,
                       " losses; pass one loss per row (reduction 'none')"));
    }
    if (given == 0) return absl::OkStatus();
    const double scale = 1 / static_cast<double>(options_.batch_size);
    absl::StatusOr<internal::ClippedSum> clipped =
        engine_.Run(losses, {options_.clip_norm, scale, options_.loss_scale});
    if (absl::IsFailedPrecondition(clipped.status()) && progress.steps > 0) Refute(kRowsApart);
    SHIFTCERT_RETURN_IF_ERROR(clipped.status());
    if (!clipped->untested_parameters.empty() && !options_.untested_layers_keep_rows_apart) {
      return absl::FailedPreconditionError(absl::StrCat(
          "no rule can test whether the layers with '",
          absl::StrJoin(clipped->untested_parameters, "', '"),
          "' mix rows; replace or freeze them, or declare untested_layers_keep_rows_apart"));
    }
    Add(*clipped, losses);
    return absl::OkStatus();
  }

  absl::Status Step(const Tensor& losses) {
    SHIFTCERT_ASSIGN_OR_RETURN(const std::vector<double> noise, NoiseByParameter());
    SHIFTCERT_RETURN_IF_ERROR(Accumulate(losses, /*last=*/true));
    // The charge comes first, so that no failure can leave a step unaccounted.
    const double least = std::min(std::ranges::min(noise), std::numeric_limits<double>::max());
    SHIFTCERT_RETURN_IF_ERROR(options_.batches == Batches::kPoisson
                                  ? accountant_.AddPoissonStep(sampling_rate(), least)
                                  : accountant_.AddFixedStep(*batch_, least));
    batch_.reset();
    const auto rows = static_cast<double>(std::exchange(rows_seen_, 0));
    guard.Inspect();
    SetNoisyGradients(noise);
    optimizer.step();
    guard.Accept();

    absl::Status status;
    if (rows > 0) {
      status =
          CountNonFinite(std::exchange(dropped_, {}),
                         "rows whose loss or gradient is NaN or infinite; they added no gradient, "
                         "and the step was taken");
    }
    progress.information = accountant_.mean_information();
    FinishStep(rows > 0 ? std::exchange(loss_sum_, {}) / rows : progress.loss);
    return status;
  }

  RowInformation Information() const {
    std::vector<Assumption> assumptions = {
        {"Each row's gradient was clipped, and each step's sum got fresh Gaussian noise.",
         Standing::kChecked},
        {kRowsApart,
         options_.untested_layers_keep_rows_apart ? Standing::kDeclared : Standing::kAssumed}};
    if (const auto dropped = progress.non_finite.item<int64_t>(); dropped > 0) {
      assumptions.push_back({absl::StrCat("In ", dropped,
                                          " cases a row's gradient was not finite and was "
                                          "taken as zero. The bound still covers those rows."),
                             Standing::kChecked});
    }
    return internal::Mint::From<RowInformation>(
        accountant_.Information(),
        BasisOf("the Gaussian noise accountant", assumptions, options_.schedule));
  }

  void Exchange(internal::SavedState& saved) override {
    RunState::Exchange(saved);
    saved.Setting("rows", options_.rows);
    saved.Setting("schedule", static_cast<int64_t>(options_.schedule));
    saved.Setting("batches", static_cast<int64_t>(options_.batches));
    saved.Setting("untested_layers", options_.untested_layers_keep_rows_apart);
    accountant_.Exchange(saved);
    randomness_.Exchange(saved);
    if (!saved.reading()) return;
    progress.information = accountant_.mean_information();
    // An unfinished step has not touched the weights, so it can be dropped.
    batch_.reset();
    rows_seen_ = 0;
    sums_.assign(sums_.size(), {});
  }

 private:
  double sampling_rate() const {
    return static_cast<double>(options_.batch_size) / static_cast<double>(options_.rows);
  }

  void Add(const internal::ClippedSum& clipped, const Tensor& losses) {
    const auto add = [first = rows_seen_ == 0](Tensor& sum, const Tensor& more) {
      if (more.defined()) sum = first || !sum.defined() ? more : sum.add_(more);
    };
    for (size_t i = 0; i < sums_.size(); ++i) add(sums_[i], clipped.sums[i]);
    const Tensor dropped = (~clipped.kept).sum();
    if (!clipped.slow_parameters.empty() && dropped.item<int64_t>() > 0) {
      Refute("No row's NaN reached another row through a parameter on the slow path.");
    }
    add(dropped_, dropped);
    add(loss_sum_, internal::Promote(losses.detach()).sum());
    rows_seen_ += losses.numel();
  }

  // Infinite for a parameter that Langevin steps do not move.
  absl::StatusOr<std::vector<double>> NoiseByParameter() const {
    if (options_.inverse_temperature == 0)
      return std::vector(sums_.size(), options_.noise_multiplier);
    std::vector<double> noise(sums_.size(), kInfinity);
    for (const auto& group : optimizer.param_groups()) {
      const double rate = group.options().get_lr();
      SHIFTCERT_RETURN_IF_ERROR(
          internal::Check("Langevin step").NonNegative("the learning rate", rate).status());
      for (const Tensor& parameter : group.params()) {
        if (const std::optional<size_t> index = engine_.IndexOf(parameter)) {
          noise[*index] = std::sqrt(2 / (rate * options_.inverse_temperature)) *
                          static_cast<double>(options_.batch_size) / options_.clip_norm;
        }
      }
    }
    return noise;
  }

  void SetNoisyGradients(const std::vector<double>& noise) {
    // A parameter that was frozen when attached must not bring a gradient from elsewhere.
    optimizer.zero_grad(/*set_to_none=*/true);
    const double unit = options_.clip_norm / static_cast<double>(options_.batch_size);
    for (size_t i = 0; i < sums_.size(); ++i) {
      const Tensor& parameter = engine_.parameters()[i].tensor;
      Tensor sum = std::exchange(sums_[i], {});
      if (noise[i] == kInfinity) continue;
      // Unused parameters get noise too: which ones a batch uses may depend on its rows.
      const Tensor normal = randomness_.Normal(parameter);
      sum = sum.defined() ? sum.add_(normal, noise[i] * unit) : normal.mul_(noise[i] * unit);
      parameter.mutable_grad() = sum.to(parameter.dtype());
    }
  }

  NoisyOptions options_;
  internal::RowGradientEngine engine_;
  internal::NoiseAccountant accountant_;
  internal::Randomness randomness_;

  // The step under way.
  std::optional<std::vector<int64_t>> batch_;
  int64_t rows_seen_ = 0;
  std::vector<Tensor> sums_;
  Tensor loss_sum_;
  Tensor dropped_;
};

void CheckOptions(const NoisyOptions& options, internal::Check& check) {
  check.That(options.rows >= 1 && options.rows <= 1e10, "rows", "lie in [1, 1e10]", options.rows);
  check.That(options.batch_size >= 1 && options.batch_size <= options.rows, "batch_size",
             "lie in [1, rows]", options.batch_size);
  if (options.inverse_temperature == 0) {
    check.That(options.noise_multiplier > 0 && std::isfinite(options.noise_multiplier),
               "noise_multiplier",
               "be positive (NoiseMultiplierFor picks one; ObservedRun needs no noise)",
               options.noise_multiplier);
  } else {
    check.Positive("inverse_temperature", options.inverse_temperature);
    check.That(options.noise_multiplier == 0,
               "Set noise_multiplier or inverse_temperature, not both");
  }
  check.Positive("clip_norm", options.clip_norm).Positive("loss_scale", options.loss_scale);
  check.Range("loss", options.loss).Delta("delta", options.delta);
  internal::CheckSchedule(options.schedule, check);
}

}  // namespace

absl::StatusOr<NoisyRun> NoisyRun::Attach(torch::nn::Module& module,
                                          torch::optim::Optimizer& optimizer,
                                          const NoisyOptions& options) {
  constexpr std::string_view kName = "NoisyRun::Attach";
  return Guarded(kName, [&]() -> absl::StatusOr<NoisyRun> {
    internal::Check check(kName);
    CheckOptions(options, check);
    internal::CheckModule(module, check);
    internal::CheckOptimizer(module, optimizer, check);
    SHIFTCERT_RETURN_IF_ERROR(check.status());
    return NoisyRun(std::make_unique<NoisyState>(module, optimizer, options));
  });
}

torch::Tensor NoisyRun::NextBatch() { return state<NoisyState>().NextBatch(); }

absl::Status NoisyRun::UseBatch(const torch::Tensor& rows) {
  return Guarded("NoisyRun::UseBatch", [&] { return state<NoisyState>().UseBatch(rows); });
}

absl::Status NoisyRun::Step(const torch::Tensor& losses) {
  return Guarded("NoisyRun::Step", [&] { return state<NoisyState>().Step(losses); });
}

absl::Status NoisyRun::Accumulate(const torch::Tensor& losses) {
  return Guarded("NoisyRun::Accumulate",
                 [&] { return state<NoisyState>().Accumulate(losses, /*last=*/false); });
}

RowInformation NoisyRun::Information() const { return state<NoisyState>().Information(); }

absl::StatusOr<Certificate> NoisyRun::Certify(const std::optional<KlTrainDeploy>& shift) {
  auto& run = state<NoisyState>();
  return Guarded("NoisyRun::Certify", [&] {
    return run.Published(CertifyExpectedGap(run.Information(), run.claim.loss, shift));
  });
}

}  // namespace shiftcert
