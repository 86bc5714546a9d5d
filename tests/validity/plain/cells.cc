#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "bounds/oracles.h"
#include "shiftcert/estimators/cell_divergence.h"
#include "shiftcert/estimators/cell_information.h"
#include "shiftcert/estimators/views.h"
#include "validity/frame/truths.h"
#include "validity/plain/scenarios.h"

// The confident inputs that are measured on cells. Their slack is taken from the plug-in value.
namespace shiftcert::validity {
namespace {

using enum Fault;
using estimators::CellCounts;
using estimators::Divergence;
using estimators::Looks;
using Shares = std::vector<double>;

double TrueDivergence(Divergence divergence, const Shares& p, const Shares& q) {
  if (divergence == Divergence::ChiSquared()) return std::expm1(Renyi(2, p, q));
  if (divergence != Divergence::TotalVariation()) return Renyi(divergence.order(), p, q);
  double distance = 0;
  for (size_t cell = 0; cell < p.size(); ++cell) distance += std::abs(p[cell] - q[cell]) / 2;
  return distance;
}

Shares Geometric(int cells, double ratio) {
  Shares shares(cells);
  for (int cell = 0; cell < cells; ++cell) shares[cell] = std::pow(ratio, cell);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

// Doubles the sample, or starts it.
void Grow(CellCounts& counts, int64_t first_rows, const Shares& shares, Random& random) {
  const int64_t rows = std::max(first_rows, counts.rows());
  Must(counts.Merge(Must(CellCounts::FromCounts(random.Multinomial(rows, shares)))));
}

struct Pair {
  std::string name;
  Divergence divergence;
  Shares p;
  Shares q;
  int64_t p_rows = 0;
  int64_t q_rows = 0;
  std::vector<Fault> upper_catches;
  std::vector<Fault> lower_catches;
  int looks = 1;
};

Scenario ScenarioOf(const Pair& pair) {
  const double truth = TrueDivergence(pair.divergence, pair.p, pair.q);
  const double most = pair.divergence == Divergence::TotalVariation() ? 1 : test::kInf;
  const Looks looks = pair.looks > 1 ? Looks::kRepeated : Looks::kOne;
  const bool swaps = std::ranges::count(pair.upper_catches, kSwappedKl) > 0;
  return {"cell divergence: " + pair.name,
          {{"divergence_upper", pair.upper_catches}, {"divergence_lower", pair.lower_catches}},
          [=](Trial& trial) {
            CellCounts p = Must(CellCounts::Create(static_cast<int>(pair.p.size())));
            CellCounts q = p;
            for (int look = 0; look < pair.looks; ++look) {
              Grow(p, pair.p_rows, pair.p, trial.random);
              Grow(q, pair.q_rows, pair.q, trial.random);
              const auto limit = [&](auto side, const CellCounts& first, const CellCounts& second) {
                DeltaLedger ledger = Ledger();
                return Must(side(pair.divergence, first, second, ledger, kDelta, looks)).value;
              };
              const auto estimate = Must(EstimateCellDivergence(pair.divergence, p, q));
              const double seen =
                  std::isfinite(estimate.plug_in) ? estimate.plug_in : estimate.value;
              Tally& upper = trial["divergence_upper"];
              upper.Upper({limit(estimators::CellDivergenceUpper, p, q), truth, seen, most});
              upper.Planted(kEstimateAsBound, estimate.value < truth);
              if (swaps)
                upper.Planted(kSwappedKl, limit(estimators::CellDivergenceUpper, q, p) < truth);
              trial["divergence_lower"].Lower(
                  {limit(estimators::CellDivergenceLower, p, q), truth, seen, 0});
            }
          },
          pair.looks > 1      ? 60
          : pair.p.size() > 2 ? 150
                              : 1500,
          pair.looks > 1 ? 3000 : 10'000};
}

// A table of side x side cells, which has the share `tie` on its diagonal and is otherwise a
// product of its margins.
Scenario Table(const std::string& name, const Shares& margin, double tie, int64_t rows,
               std::vector<Aim> aims, int looks = 1) {
  const auto side = static_cast<int>(margin.size());
  Shares joint;
  Shares product;
  for (int x = 0; x < side; ++x) {
    for (int y = 0; y < side; ++y) {
      product.push_back(margin[x] * margin[y]);
      joint.push_back((1 - tie) * product.back() + (x == y ? tie * margin[x] : 0));
    }
  }
  const double truth = Renyi(1, joint, product);
  return {"cell information: " + name, std::move(aims), [=](Trial& trial) {
            CellCounts counts = Must(CellCounts::Create(side * side));
            for (int look = 0; look < looks; ++look) {
              Grow(counts, rows, joint, trial.random);
              const double seen = Must(EstimateCellInformation(counts, side)).plug_in;
              const auto limit = [&](auto bound) {
                DeltaLedger ledger = Ledger();
                const Looks kind = looks > 1 ? Looks::kRepeated : Looks::kOne;
                return Must(bound(counts, side, ledger, kDelta, kind)).value;
              };
              if (trial.AimsAt("information_upper")) {
                trial["information_upper"].Upper(
                    {limit(estimators::CellInformationUpper), truth, seen, std::log(side)});
                trial["information_upper"].Planted(kEstimateAsBound, seen < truth);
              }
              if (trial.AimsAt("information_lower")) {
                trial["information_lower"].Lower(
                    {limit(estimators::CellInformationLower), truth, seen, 0});
                trial["information_lower"].Planted(kEstimateAsBound, seen > truth);
              }
            }
          }};
}

Scenario UnseenRows() {
  constexpr int64_t kRows = 300;
  constexpr double kSeenRisk = 0.1;
  const double share = EdgeRisk(1, kRows, kDelta);
  return {
      "unseen rows: a share at the edge",
      {{"unseen_share", {kHalvedSlack}}},
      [=](Trial& trial) {
        DeltaLedger ledger = Ledger();
        const auto charge = Must(estimators::ChargeUnseenRows(
            kSeenRisk, kZeroOneLoss, trial.random.Binomial(kRows, share), kRows, ledger, kDelta));
        const auto risk_at = [](double unseen) { return kSeenRisk + unseen * (1 - kSeenRisk); };
        trial["unseen_share"].Upper(
            {charge.risk, risk_at(share), risk_at(charge.observed_share), 1});
      },
      /*quick_trials=*/1000};
}

}  // namespace

Scenarios CellScenarios() {
  constexpr int64_t kVast = 100'000'000;
  const Divergence kl = Divergence::Kl();
  const Shares even{0.5, 0.5};
  const Shares uneven{0.9, 0.1};
  const std::vector<Pair> pairs{
      {"two cells", kl, even, uneven, 2000, 2000, {kSwappedKl, kEstimateAsBound}},
      {"20 rows against very many", kl, even, {0.99, 0.01}, 20, kVast},
      {"very many rows against 40", kl, even, uneven, kVast, 40},
      {"a rare cell that holds all of it", kl, {0.97, 0.03}, {1 - 1e-6, 1e-6}, 100, kVast},
      {"32 sparse cells, and no shift", kl, Geometric(32, 0.9), Geometric(32, 0.9), 40, 5000},
      {"16 cells with a long tail", kl, Geometric(16, 0.8), Geometric(16, 0.6), 500, 20'000},
      {"Renyi's of order 2", Divergence::Renyi(2), even, uneven, kVast, 100, {kHalvedSlack}},
      {"Renyi's of order 1/2", Divergence::Renyi(0.5), Geometric(4, 1), Geometric(4, 0.2), 80, 80},
      {"chi-squared",
       Divergence::ChiSquared(),
       {0.9, 0.1},
       {0.999, 0.001},
       60,
       kVast,
       {},
       {kHalvedSlack}},
      {"total variation", Divergence::TotalVariation(), even, {0.97, 0.03}, kVast, 100},
      {"eight looks at growing samples", kl, even, uneven, 30, 30, {}, {}, 8}};
  const Aim upper{"information_upper"};
  const Aim lower{"information_lower"};
  // The bounds are tightest here, and even so their halves fail only a little too often.
  Scenario vast = Table("ten million rows", even, 0.6, 10'000'000,
                        {{"information_upper", {kHalvedSlack, kEstimateAsBound}}});
  vast.quick_trials = vast.long_trials = 20'000;
  Scenarios scenarios{vast,
                      Table("two by two", even, 0.6, 20'000, {upper, lower}),
                      Table("a rare pair", {0.99, 0.01}, 1, 200, {upper}),
                      Table("a sparse diagonal", Geometric(12, 0.4), 1, 1000, {upper}),
                      Table("a sparse table, and no tie", Geometric(8, 1), 0, 200,
                            {{"information_lower", {kHalvedSlack, kEstimateAsBound}}}),
                      Table("eight looks at a growing sample", even, 0.6, 50, {upper, lower}, 8),
                      UnseenRows()};
  for (const Pair& pair : pairs) scenarios.push_back(ScenarioOf(pair));
  return scenarios;
}

}  // namespace shiftcert::validity
