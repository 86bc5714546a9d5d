#include <vector>

#include "shiftcert/estimators/cell_shift.h"
#include "shiftcert/monitor/certify.h"
#include "validity/frame/class_mix.h"
#include "validity/frame/truths.h"
#include "validity/plain/scenarios.h"

// Bounds on the training population, taken across a declared or a measured shift.
namespace shiftcert::validity {
namespace {

using enum Fault;
using estimators::CellCounts;
using estimators::CellKlTrainDeploy;
using Shares = std::vector<double>;

const estimators::FixedView kView{"the group"};

Certificate Holdout(int64_t errors, int64_t rows, DeltaLedger& ledger, double delta) {
  return Must(CertifyHoldout(Must(LossSummary::OfErrors(errors, rows)), ledger, delta));
}

CellCounts DrawCells(int64_t rows, const Shares& shares, Random& random) {
  return Must(CellCounts::FromCounts(random.Multinomial(rows, shares)));
}

// Only the error rate moves, so the carried bound fails whenever the hold-out bound does.
Scenario Declared(const std::string& name, int64_t errors, int64_t rows, double deployed,
                  std::vector<Fault> catches) {
  const double risk = EdgeRisk(errors, rows, kDelta);
  return {"carried: " + name,
          {{"carried", std::move(catches)}},
          [=](Trial& trial) {
            DeltaLedger ledger = Ledger();
            const Certificate holdout =
                Holdout(trial.random.Binomial(rows, risk), rows, ledger, kDelta);
            const auto across = [&](double shift) {
              return Must(CarryAcrossShift(holdout, KlTrainDeploy::Declared(shift, "exact")));
            };
            trial["carried"].Upper(across(CoinKl(risk, deployed)), deployed);
            trial["carried"].Planted(kSwappedKl, across(CoinKl(deployed, risk)).bound() < deployed);
          },
          /*quick_trials=*/2000};
}

// The model is wrong on the rows of cell 0 and on no others. The same rows give risk and shift.
Scenario Measured(const std::string& name, const Shares& training, const Shares& deployment,
                  int64_t training_rows, int64_t deployment_rows, std::vector<Fault> catches) {
  return {
      "carried: " + name, {{"carried", std::move(catches)}}, [=](Trial& trial) {
        const CellCounts before = DrawCells(training_rows, training, trial.random);
        const CellCounts after = DrawCells(deployment_rows, deployment, trial.random);
        DeltaLedger ledger = Ledger();
        const Certificate holdout = Holdout(before.counts()[0], training_rows, ledger, kDelta / 2);
        const auto across = [&](const absl::StatusOr<CellKlTrainDeploy>& cells) {
          return Must(CarryAcrossShift(holdout, Must(DeclareRowShift(Must(cells), kView, 0))));
        };
        using estimators::CellShiftUpper;
        Tally& tally = trial["carried"];
        const double risk = deployment[0];
        tally.Upper(across(CellShiftUpper<CellKlTrainDeploy>(before, after, ledger, kDelta / 2)),
                    risk);
        // Graded as an estimate it promises nothing; were it graded higher, it would count.
        const Certificate estimate =
            across(estimators::EstimateCellShift<CellKlTrainDeploy>(before, after));
        tally.Upper(estimate, risk);
        tally.Planted(kEstimateAsBound, estimate.bound() < risk);
        DeltaLedger spare = Ledger();
        const auto swapped = CellShiftUpper<CellKlTrainDeploy>(after, before, spare, kDelta / 2);
        tally.Planted(kSwappedKl, across(swapped).bound() < risk);
      }};
}

// A fixed model that is wrong in cell 0. Its expected gap is known, so what is left to chance is
// the measured shift: with probability 1 - delta, the bound in expectation must be true.
Scenario GapsAcrossMeasuredShift() {
  constexpr int64_t kRows = 100'000;
  const Shares training{0.45, 0.55};
  const Shares deployment{0.55, 0.45};
  return {
      "carried: gaps across a measured shift",
      {{"theorem5", {kHalvedSlack}}, {"theorem8", {kHalvedSlack}}},
      [=](Trial& trial) {
        const CellCounts before = DrawCells(kRows, training, trial.random);
        const CellCounts after = DrawCells(5000, deployment, trial.random);
        DeltaLedger first = Ledger();
        const auto kl = estimators::CellShiftUpper<CellKlTrainDeploy>(before, after, first, kDelta);
        trial["theorem5"].Upper(
            Must(CertifyExpectedGap(RowInformation::Declared({{kRows, 0}}, "a fixed model"),
                                    kZeroOneLoss, Must(DeclareRowShift(Must(kl), kView, 0)))),
            deployment[0] - training[0]);
        DeltaLedger second = Ledger();
        const auto renyi2 = estimators::CellShiftUpper<estimators::CellRenyi2TrainDeploy>(
            before, after, second, kDelta / 2);
        trial["theorem8"].Upper(
            Must(CertifyGap(Renyi2Information::Declared(0, "a fixed model"), kRows, kZeroOneLoss,
                            Must(DeclareRowShift(Must(renyi2), kView, 0)), second, kDelta / 2)),
            deployment[0] - 1.0 * before.counts()[0] / kRows);
      }};
}

}  // namespace

Scenarios CarriedScenarios() {
  constexpr int64_t kVast = 10'000'000;

  return {
      Declared("a rare error becomes common", 0, 1000, 0.2, {kHalvedSlack}),
      Declared("nearly every row goes wrong", 400, 1000, 0.97, {kHalvedSlack, kSwappedKl}),
      Measured("a shift measured on 30 rows", {0.3, 0.7}, {0.6, 0.4}, kVast, 30,
               {kHalvedSlack, kEstimateAsBound}),
      Measured("the easy cell all but empties", {0.5, 0.5}, {0.98, 0.02}, 5000, 5000, {kSwappedKl}),
      Measured("sparse cells", {0.2, 0.6, 0.15, 0.03, 0.01, 0.01},
               {0.6, 0.3, 0.075, 0.015, 0.005, 0.005}, 400, 600, {kHalvedSlack}),
      GapsAcrossMeasuredShift(),
      ScenarioOf(LabelShift{"a faultless class gives way to a hard one",
                            {{"class_mix", {kHalvedSlack}, kDelta / 2}, {"carried"}},
                            {{1, 0}, {0.5, 0.5}},
                            {0.9, 0.1},
                            {0.5, 0.5},
                            kVast,
                            500}),
      ScenarioOf(LabelShift{"a rare class, and a poor classifier",
                            {{"class_mix", {}, kDelta / 2}, {"carried"}},
                            {{0.8, 0.15, 0.05}, {0.3, 0.6, 0.1}, {0.2, 0.2, 0.6}},
                            {0.6, 0.38, 0.02},
                            {0.4, 0.3, 0.3},
                            10'000,
                            5000})};
}

}  // namespace shiftcert::validity
