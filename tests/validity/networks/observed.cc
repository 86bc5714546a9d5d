#include <algorithm>
#include <optional>
#include <vector>

#include "shiftcert/hooks/losses.h"
#include "shiftcert/hooks/observed_run.h"
#include "shiftcert/monitor/certify.h"
#include "validity/networks/runs.h"

namespace shiftcert::validity {

Scenario ScenarioOf(const ObservedTraining& training) {
  return {"ObservedRun: " + training.name, training.aims,
          [=](Trial& trial) {
            const Sample held_out = training.pool.Draw(training.held_out_rows, trial.random);
            const torch::Tensor classes = held_out.labels.gt(0).to(torch::kLong);
            // With this decay each step forgets the last, so there is the most to choose from.
            Learner learner(training.pool, torch::optim::SGDOptions(1).weight_decay(1));
            ObservedRun run = Must(ObservedRun::Attach(
                *learner.model, learner.optimizer, {.loss = kZeroOneLoss, .delta = 2 * kDelta}));
            std::vector<LossSummary> seen;
            std::vector<double> risks;
            for (int step = 0; step < training.steps; ++step) {
              const Sample batch = training.pool.Draw(training.batch_rows, trial.random);
              const torch::Tensor loss = learner.LinearLosses(batch).mean();
              learner.optimizer.zero_grad();
              loss.backward();
              learner.optimizer.step();
              Must(run.Observe(loss));
              const torch::Tensor scores = held_out.features.mv(learner.weights().flatten());
              seen.push_back(Must(CountErrors(torch::stack({-scores, scores}, 1), classes)));
              risks.push_back(training.pool.Risk(learner.weights()));
            }
            const Selection chosen =
                Must(CertifySelection(seen, std::nullopt, run.ledger(), kDelta));
            const double risk = risks[chosen.best];
            trial["theorem9"].Upper(chosen.excess_risk, risk - std::ranges::min(risks));
            trial["holdout"].Upper(
                Must(run.CertifyHoldout(seen[chosen.best], kDelta, training.steps)), risk);
            DeltaLedger spare = Ledger();
            trial["holdout"].Planted(
                Fault::kUnchargedLook,
                Must(CertifyHoldout(seen[chosen.best], spare, kDelta)).bound() < risk);
          },
          /*quick_trials=*/150, kTrainingTrials};
}

}  // namespace shiftcert::validity
