#include "shiftcert/bounds/betting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics.h"
#include "search.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

constexpr size_t kBets = 32;
constexpr size_t kSteps = 64;

using PerBet = std::array<double, kBets>;
using Weights = std::array<double, kSteps + 1>;

struct Bets {
  PerBet stake;
  PerBet prior;
};

// Stakes from 0.99 to 1e-6, evenly spaced in log odds.
const Bets& TheBets() {
  static const Bets kTable = [] {
    Bets bets{};
    for (size_t k = 0; k < kBets; ++k) {
      const double log_odds = 4.5 - 0.6 * static_cast<double>(k);
      bets.stake[k] = 1 / (1 + std::exp(-log_odds));
      bets.prior[k] = 1 / (9 + (log_odds + 1.5) * (log_odds + 1.5));
    }
    const double sum = std::reduce(bets.prior.begin(), bets.prior.end());
    for (double& prior : bets.prior) prior /= sum;
    return bets;
  }();
  return kTable;
}

// `gain` is loss / mean - 1.
void Settle(double gain, double times, PerBet& log_wealths) {
  const PerBet& stake = TheBets().stake;
  for (size_t k = 0; k < kBets; ++k) {
    log_wealths[k] += times * RoundDown(std::log1p(stake[k] * gain), 256);
  }
}

double LogMixture(const PerBet& log_wealths) {
  const double best = std::ranges::max(log_wealths);
  const PerBet& prior = TheBets().prior;
  double sum = 0;
  for (size_t k = 0; k < kBets; ++k) sum += prior[k] * std::exp(log_wealths[k] - best);
  return RoundDown(best + std::log(RoundDown(sum, 64)));
}

// The largest mean that bets on a higher one refute. Their wealth falls as the mean rises.
double LowerEnd(const Weights& weights, double delta) {
  const auto shortfall = [&](double mean) {
    PerBet log_wealths{};
    for (size_t i = 0; i <= kSteps; ++i) {
      const double loss = static_cast<double>(i) / kSteps;
      if (weights[i] > 0) Settle((loss - mean) / mean, weights[i], log_wealths);
    }
    return -std::log(delta) - LogMixture(log_wealths);
  };
  constexpr double kLeast = 1e-18;
  return shortfall(kLeast) > 0 ? 0 : LastSafePoint(shortfall, kLeast, 1);
}

}  // namespace

absl::Status ConfidenceSequence::Add(double loss) {
  SHIFTCERT_RETURN_IF_ERROR(Check("ConfidenceSequence::Add").Probability("loss", loss).status());
  const size_t below = std::min(static_cast<size_t>(loss * kSteps), kSteps - 1);
  const double share = loss * kSteps - static_cast<double>(below);
  weights_[below] += 1 - share;
  weights_[below + 1] += share;
  return absl::OkStatus();
}

void ConfidenceSequence::Merge(const ConfidenceSequence& other) {
  for (size_t i = 0; i <= kSteps; ++i) weights_[i] += other.weights_[i];
}

absl::StatusOr<double> ConfidenceSequence::Upper(double delta) const {
  SHIFTCERT_RETURN_IF_ERROR(Check("ConfidenceSequence::Upper").Delta("delta", delta).status());
  Weights mirrored;
  std::ranges::reverse_copy(weights_, mirrored.begin());
  return std::min(1.0, RoundUp(1 - LowerEnd(mirrored, delta)));
}

absl::StatusOr<double> ConfidenceSequence::Lower(double delta) const {
  SHIFTCERT_RETURN_IF_ERROR(Check("ConfidenceSequence::Lower").Delta("delta", delta).status());
  return LowerEnd(weights_, delta);
}

int64_t ConfidenceSequence::rows() const {
  return std::llround(std::reduce(weights_.begin(), weights_.end()));
}

absl::StatusOr<ConfidenceSequence> ConfidenceSequence::FromState(std::span<const double> state) {
  Check check("ConfidenceSequence::FromState");
  check.That(state.size() == kSteps + 1, "state", "hold 65 numbers", state.size());
  for (size_t i = 0; i < state.size() && check.ok(); ++i) {
    check.That(state[i] >= 0 && state[i] <= kMaxCount, "state", "lie in [0, 1e15]", state[i]);
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  ConfidenceSequence sequence;
  std::ranges::copy(state, sequence.weights_.begin());
  return sequence;
}

}  // namespace shiftcert::bounds
