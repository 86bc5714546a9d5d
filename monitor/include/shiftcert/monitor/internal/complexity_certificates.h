#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>

#include "shiftcert/core/certificate.h"
#include "shiftcert/core/delta_ledger.h"
#include "shiftcert/monitor/loss_summary.h"

// Certificates whose complexity only a hook can vouch for.
namespace shiftcert::internal {

struct PosteriorEvidence {
  double kl = 0;  // KL(posterior || prior).
  Basis basis;    // Of `kl`.
  int64_t rows = 0;
  int64_t candidates = 1;  // Priors and settings that were tried on these rows.
  LossRange loss;
  // Independent, each the mean loss of fresh weights on rows picked at random from `rows`.
  std::span<const double> draws;
};

absl::StatusOr<Certificate> CertifyPacBayes(const PosteriorEvidence& posterior, DeltaLedger& ledger,
                                            double delta);

absl::StatusOr<Certificate> CertifyOccam(const LossSummary& training, int64_t code_bits,
                                         const Basis& basis, int64_t candidates,
                                         DeltaLedger& ledger, double delta);

}  // namespace shiftcert::internal
