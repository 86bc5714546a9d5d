#include "shiftcert/hooks/training_run.h"

#include <algorithm>

#include "boundary.h"
#include "precision.h"
#include "ranks/held_out.h"
#include "run_state.h"
#include "seal.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/monitor/certify.h"

namespace shiftcert {
namespace {

using internal::SavedState;

constexpr char kArchiveKey[] = "shiftcert";

SavedState::Fields FieldsOf(internal::RunState& state) {
  SavedState saved = SavedState::ForWriting();
  state.Exchange(saved);
  return saved.fields();
}

absl::Status Restore(internal::RunState& state, const SavedState::Fields& fields) {
  SavedState saved = SavedState::ForReading(fields);
  state.Exchange(saved);
  return saved.status();
}

}  // namespace

TrainingRun::TrainingRun(std::unique_ptr<internal::RunState> state) : state_(std::move(state)) {}
TrainingRun::TrainingRun(TrainingRun&&) noexcept = default;
TrainingRun& TrainingRun::operator=(TrainingRun&&) noexcept = default;
TrainingRun::~TrainingRun() = default;

int64_t TrainingRun::steps() const { return state_->progress.steps; }

DeltaLedger& TrainingRun::ledger() { return state_->ledger; }

absl::StatusOr<Certificate> TrainingRun::CertifyHoldout(const LossSummary& held_out, double delta,
                                                        int64_t candidates) {
  if (!state_->ranks.alone()) {
    return absl::FailedPreconditionError(
        "CertifyHoldout: a summary on each rank would spend delta once for each; pass each rank's "
        "rows and losses instead");
  }
  return state_->Published(shiftcert::CertifyHoldout(held_out, ledger(), delta, candidates));
}

absl::StatusOr<Certificate> TrainingRun::CertifyHoldout(const torch::Tensor& rows,
                                                        const torch::Tensor& losses, double delta,
                                                        int64_t candidates) {
  return internal::Guarded("CertifyHoldout", [&]() -> absl::StatusOr<Certificate> {
    SHIFTCERT_ASSIGN_OR_RETURN(const LossSummary held_out,
                               internal::MergeHeldOut(*state_, rows, losses, delta, candidates));
    return state_->Published(shiftcert::CertifyHoldout(held_out, ledger(), delta, candidates));
  });
}

absl::Status TrainingRun::RecordData(const FileHash& data) {
  constexpr int64_t kMostFiles = 1000;
  std::vector<FileHash>& files = state_->data;
  const auto known = std::ranges::find(files, data.name, &FileHash::name);
  internal::Check check("RecordData");
  check.That(data.role == FileRole::kData, "the role must be kData; the run hashes the weights");
  check.That(data.sha256.size() == 64 &&
                 data.sha256.find_first_not_of("0123456789abcdef") == std::string::npos,
             "sha256 must be 64 hexadecimal digits in lower case");
  check.That(known - files.begin() < kMostFiles,
             "a run records at most 1000 files; hash a list of the files' hashes instead");
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  (known == files.end() ? files.emplace_back() : *known) = data;
  return absl::OkStatus();
}

SnapshotSource TrainingRun::metrics() const {
  return [board = state_->board] { return board->Read(); };
}

void TrainingRun::Publish(const Certificate& certificate) { state_->board->Show(certificate); }

absl::Status TrainingRun::Save(torch::serialize::OutputArchive& archive) const {
  return internal::Guarded("Save", [&] {
    state_->guard.InspectFrozen();
    state_->guard.Inspect();
    state_->guard.Accept();
    archive.write(kArchiveKey, c10::IValue(internal::Sealed(FieldsOf(*state_))));
    return absl::OkStatus();
  });
}

absl::Status TrainingRun::Load(torch::serialize::InputArchive& archive) {
  return internal::Guarded("Load", [&] {
    // Going back within a run would forget spent delta, refutations and the optimizer's memory.
    if (steps() > 0 || ledger().spent() > 0) {
      return absl::FailedPreconditionError(
          "this run has begun; load into one that is freshly attached");
    }
    c10::IValue value;
    if (!archive.try_read(kArchiveKey, value)) {
      return absl::NotFoundError("the archive holds no run; write one with Save");
    }
    const SavedState::Fields before = FieldsOf(*state_);
    absl::Status status = internal::Guarded("Load", [&] {
      SavedState::Fields fields;
      for (const auto& field : value.toGenericDict()) {
        fields.insert(field.key().toStringRef(), field.value().toTensor());
      }
      if (!internal::IsSealed(fields)) return absl::DataLossError("the saved run is damaged");
      return Restore(*state_, fields);
    });
    if (status.ok() && !state_->guard.Unchanged()) {
      status = absl::FailedPreconditionError(
          "the module's weights are not those that were saved with this run; load the module "
          "first");
    }
    if (!status.ok()) Restore(*state_, before).IgnoreError();
    internal::ForgetCastWeights();
    state_->board->Show(state_->progress);
    return status;
  });
}

}  // namespace shiftcert
