#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>

#include "shiftcert/core/quantities.h"
#include "shiftcert/monitor/internal/complexity_certificates.h"

// The second halves of routes whose raw material a certificate does not store. Rechecking starts
// from here.
namespace shiftcert::internal {

struct DrawMoments {
  int64_t draws = 0;
  double mean = 0;
  double unit_variance = 0;
};

// Does not read `posterior.draws`.
absl::StatusOr<Certificate> CertifyPacBayes(const PosteriorEvidence& posterior,
                                            const DrawMoments& moments, DeltaLedger& ledger,
                                            double delta);

struct Choice {
  int64_t candidates = 0;
  int64_t chosen = 0;
  int64_t rows = 0;
  LossRange loss;
};

absl::StatusOr<Certificate> CertifyChoice(const Choice& choice,
                                          const std::optional<Renyi2TrainDeploy>& shift,
                                          DeltaLedger& ledger, double delta);

absl::StatusOr<Certificate> EstimateSupersampleGap(double information, int64_t pairs, int64_t runs,
                                                   LossRange loss);

}  // namespace shiftcert::internal
