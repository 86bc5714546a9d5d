#pragma once

#include <absl/status/statusor.h>

// The divergence between two coins, in nats, and its inverses. Like every free function of this
// library, these are pure and safe to call from any thread. An inverse costs about five Newton
// steps. Proof note: docs/proofs/kl-inverse.md.
namespace shiftcert::bounds {

// kl(p || q), to a relative error below 1e-13. It may be infinite.
absl::StatusOr<double> BinaryKl(double p, double q);

// At least max{q : kl(p || q) <= budget}. The budget may be infinite.
// For a loss in [0, 1] with risk at most p in training, and KL(train || deploy) <= budget, this
// bounds the risk in deployment.
absl::StatusOr<double> KlInverseUpper(double p, double budget);

// At most min{q : kl(p || q) <= budget}.
absl::StatusOr<double> KlInverseLower(double p, double budget);

}  // namespace shiftcert::bounds
