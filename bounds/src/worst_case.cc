#include "shiftcert/bounds/worst_case.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "coin_kl.h"
#include "numerics.h"
#include "search.h"
#include "shiftcert/bounds/erm_floor.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/core/internal/status_macros.h"
#include "solvers/tables.h"

namespace shiftcert::bounds {
namespace {

using Numbers = std::vector<double>;

constexpr size_t kSeedHypotheses = 3;
constexpr int kSolvesPerStart = 2800;
constexpr double kFar = 12;  // A logit that all but removes a letter.

Numbers Softmax(std::span<const double> logits) {
  const double top = std::ranges::max(logits);
  Numbers law;
  for (const double logit : logits) law.push_back(std::exp(logit - top));
  const double sum = std::reduce(law.begin(), law.end());
  for (double& mass : law) mass /= sum;
  return law;
}

// The law furthest along the line from `train` to `target` that stays within the budget.
Numbers TestLaw(const Numbers& train, const Numbers& target, double gamma) {
  if (gamma == 0) return train;
  Numbers law(train.size());
  const auto excess = [&](double share) {
    double nats = 0;
    for (size_t z = 0; z < law.size(); ++z) {
      law[z] = (1 - share) * train[z] + share * target[z];
      nats += Deviance(train[z], law[z], share * (target[z] - train[z]));
    }
    return nats - std::min(gamma, 1e300);
  };
  excess(LastSafePoint(excess, 0, 1));
  return law;
}

// `logits` holds those of mu_train, then those of the law that mu_test leans towards.
absl::StatusOr<WorstCase> Attained(const WorstCaseProblem& problem,
                                   std::span<const double> logits) {
  const size_t letters = logits.size() / 2;
  WorstCase found{.mu_train = Softmax(logits.first(letters))};
  found.mu_test = TestLaw(found.mu_train, Softmax(logits.last(letters)), problem.gamma);
  std::vector<AuxiliaryLoss> auxiliary;
  for (const LossTable& loss : problem.auxiliary) {
    SHIFTCERT_ASSIGN_OR_RETURN(const double floor,
                               ExactErmFloor(loss, found.mu_train, problem.rows));
    auxiliary.push_back({loss, floor});
  }
  SHIFTCERT_ASSIGN_OR_RETURN(
      const Curve curve,
      SolveD2({problem.loss, found.mu_test, found.mu_train}, {&problem.budget, 1}, auxiliary));
  found.searched = curve[0].value - curve[0].gap;
  return found;
}

// Compass search: tries each logit both ways, and halves the stride when nothing helps.
absl::StatusOr<WorstCase> Climb(const WorstCaseProblem& problem, Numbers logits, double spread) {
  SHIFTCERT_ASSIGN_OR_RETURN(WorstCase best, Attained(problem, logits));
  const size_t moving = problem.gamma > 0 ? logits.size() : logits.size() / 2;
  int solves = 0;
  for (double stride = 1; stride > 1e-7 && solves < kSolvesPerStart;) {
    bool improved = false;
    for (size_t move = 0; move < 2 * moving; ++move, ++solves) {
      Numbers next = logits;
      next[move / 2] += move % 2 == 0 ? stride : -stride;
      SHIFTCERT_ASSIGN_OR_RETURN(WorstCase found, Attained(problem, next));
      if (found.searched <= best.searched + 1e-9 * spread) continue;
      best = std::move(found);
      logits = std::move(next);
      improved = true;
    }
    if (!improved) stride /= 2;
  }
  return best;
}

double Spread(const Numbers& losses) { return std::ranges::max(losses) - std::ranges::min(losses); }

// For the hypotheses whose loss varies most, laws on their best and worst letters.
std::vector<Numbers> Starts(LossTable loss) {
  std::ranges::stable_sort(loss, std::greater(), Spread);
  const size_t letters = loss[0].size();
  std::vector<Numbers> starts = {Numbers(2 * letters, 0.0)};
  for (size_t w = 0; w < std::min(loss.size(), kSeedHypotheses); ++w) {
    const auto [best, worst] = std::ranges::minmax_element(loss[w]);
    for (const double lean : {0.3, 1.5}) {
      Numbers& logits = starts.emplace_back(2 * letters, -3);
      logits[worst - loss[w].begin()] = 0;
      logits[best - loss[w].begin()] = lean;
      logits[letters + (worst - loss[w].begin())] = lean > 1 ? kFar : 0;
    }
  }
  return starts;
}

}  // namespace

absl::StatusOr<WorstCase> WorstCaseD2(const WorstCaseProblem& problem) {
  Check check("WorstCaseD2");
  CheckTable(check, "loss", problem.loss);
  for (size_t k = 0; k < problem.auxiliary.size() && check.ok(); ++k) {
    CheckTableLike(check, absl::StrCat("auxiliary[", k, "]"), problem.auxiliary[k], problem.loss);
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());
  const size_t letters = problem.loss[0].size();
  double histograms = 1;
  for (size_t z = 1; z < letters && !problem.auxiliary.empty(); ++z) {
    histograms *= 1 + static_cast<double>(problem.rows) / static_cast<double>(z);
  }
  SHIFTCERT_RETURN_IF_ERROR(
      check
          .That(problem.loss.size() <= 64, "loss", "have at most 64 hypotheses",
                problem.loss.size())
          .That(letters <= 16, "loss", "have at most 16 letters", letters)
          .NonNegative("gamma", problem.gamma)
          .NonNegative("budget", problem.budget)
          .AtLeast("rows", problem.rows, 1)
          .That(histograms <= 2e4, "the histograms of the rows", "number at most 20000", histograms)
          .status());

  double spread = 0;
  for (const Numbers& losses : problem.loss) spread = std::max(spread, Spread(losses));
  WorstCase worst{.searched = -kInfinity};
  for (const Numbers& start : Starts(problem.loss)) {
    SHIFTCERT_ASSIGN_OR_RETURN(WorstCase found, Climb(problem, start, spread));
    if (found.searched > worst.searched) worst = std::move(found);
  }
  SHIFTCERT_ASSIGN_OR_RETURN(const double unit_gap,
                             Theorem5UnitGap(problem.gamma, {{1, problem.budget}}));
  worst.proved = RoundUp(spread * unit_gap);
  worst.is_maximum = spread == 0 || worst.proved - worst.searched <= 1e-6 * spread;
  return worst;
}

}  // namespace shiftcert::bounds
