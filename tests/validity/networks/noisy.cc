#include <memory>
#include <utility>

#include "validity/networks/runs.h"

namespace shiftcert::validity {
namespace {

using Twist = NoisyTraining::Twist;

void TakeStep(const NoisyTraining& training, const Sample& rows, Learner& learner, NoisyRun& run) {
  if (training.twist == Twist::kFallingRate) learner.SetRate(1.0 / (1.0 + run.steps()));
  if (training.options.batches == Batches::kPoisson) {
    const torch::Tensor batch = run.NextBatch();
    Must(batch.numel() == 0 ? run.Step() : run.Step(learner.LinearLosses(rows.Pick(batch))));
    return;
  }
  const bool twice = training.twist == Twist::kRowsTwice;
  Must(run.UseBatch(torch::arange(rows.size()).repeat({twice ? 2 : 1})));
  if (twice) Must(run.Accumulate(learner.LinearLosses(rows)));
  torch::Tensor losses = learner.LinearLosses(rows);
  if (training.twist == Twist::kLayerTwice) losses = losses + learner.LinearLosses(rows);
  Must(run.Step(losses));
}

}  // namespace

NoisyOptions Completed(NoisyOptions options, Random& random) {
  options.loss = kZeroOneLoss;
  options.schedule = Schedule::kFixedBeforehand;
  options.independent_initial_weights = true;
  options.seed = random.Bits();
  return options;
}

Scenario ScenarioOf(const NoisyTraining& training) {
  return {"NoisyRun: " + training.name,
          {{"theorem5", training.catches, 0}},
          [=](Trial& trial) {
            const Sample rows = training.pool.Draw(training.options.rows, trial.random);
            const NoisyOptions options = Completed(training.options, trial.random);
            auto learner = std::make_unique<Learner>(training.pool, 1.0);
            NoisyRun run = Must(NoisyRun::Attach(*learner->model, learner->optimizer, options));
            for (int step = 0; step < training.steps; ++step) {
              // Late, so that an accountant that forgot the past would be far out.
              if (training.twist == Twist::kRestarted && step == training.steps - 1) {
                auto fresh = std::make_unique<Learner>(training.pool, 1.0);
                NoisyRun resumed = Must(NoisyRun::Attach(*fresh->model, fresh->optimizer, options));
                Restart(*learner, run, *fresh, resumed);
                run = std::move(resumed);
                learner = std::move(fresh);
              }
              TakeStep(training, rows, *learner, run);
            }
            const torch::Tensor weights = learner->weights();
            trial["theorem5"].Expected(Must(run.Certify()),
                                       training.pool.Risk(weights) - rows.ErrorRate(weights),
                                       training.pool.LeastGap());
          },
          /*quick_trials=*/training.catches.empty() ? 100 : 300,
          kTrainingTrials};
}

}  // namespace shiftcert::validity
