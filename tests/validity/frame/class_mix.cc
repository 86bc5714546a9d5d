#include "validity/frame/class_mix.h"

#include "shiftcert/estimators/label_shift.h"
#include "shiftcert/monitor/certify.h"
#include "validity/frame/truths.h"

namespace shiftcert::validity {

Scenario ScenarioOf(const LabelShift& shift) {
  const size_t classes = shift.confusion.size();
  std::vector<double> joint;
  std::vector<double> predicted(classes);
  double risk = 1;
  for (size_t label = 0; label < classes; ++label) {
    for (size_t guess = 0; guess < classes; ++guess) {
      joint.push_back(shift.training_mix[label] * shift.confusion[label][guess]);
      predicted[guess] += shift.deployment_mix[label] * shift.confusion[label][guess];
    }
    risk -= shift.deployment_mix[label] * shift.confusion[label][label];
  }
  const double kl = Renyi(1, shift.training_mix, shift.deployment_mix);
  return {"label shift: " + shift.name, shift.aims, [=](Trial& trial) {
            using estimators::CellCounts;
            const auto held_out = trial.random.Multinomial(shift.held_out_rows, joint);
            const auto deployed = trial.random.Multinomial(shift.deployment_rows, predicted);
            DeltaLedger ledger = Ledger();
            const estimators::ClassMix mix =
                Must(InferClassMix(Must(CellCounts::FromCounts(held_out)),
                                   Must(CellCounts::FromCounts(deployed)), ledger, kDelta / 2));
            Tally& ranges = trial["class_mix"];
            int64_t errors = shift.held_out_rows;
            for (size_t label = 0; label < classes; ++label) {
              const double share = shift.deployment_mix[label];
              ranges.Upper({mix.high[label], share, mix.estimate[label], 1});
              ranges.Lower({mix.low[label], share, mix.estimate[label], 0});
              errors -= held_out[label * classes + label];
            }
            // The shift rests on the same event as the ranges, and so does the absence of a
            // refusal.
            if (mix.refuted || mix.shift.value() < kl) ranges.Alarm(true);
            const Certificate holdout = Must(CertifyHoldout(
                Must(LossSummary::OfErrors(errors, shift.held_out_rows)), ledger, kDelta / 2));
            trial["carried"].Upper(Must(CarryAcrossShift(holdout, mix.shift)), risk);
          }};
}

}  // namespace shiftcert::validity
