#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "validity/networks/runs.h"

namespace shiftcert::validity {
namespace {

using torch::Tensor;

bool IsSquared(const ConvexOptions& options) {
  return options.objective == ConvexObjective::kSquaredError;
}

Tensor PoolLoss(const ConvexTraining& training, const Tensor& weights) {
  const Tensor outputs = training.pool.features.mm(weights.t()).to(torch::kDouble);
  const Tensor& positive = training.pool.positive;
  const Tensor losses = IsSquared(training.options)
                            ? torch::cat({outputs + 1, outputs - 1}, 1).square() / 2
                            : -outputs.log_softmax(1);
  return (losses.select(1, 0) * (1 - positive) + losses.select(1, 1) * positive).mean();
}

// At most the least loss within the radius: a convex function lies above its tangent.
double LeastLoss(const ConvexTraining& training, int64_t outputs) {
  const double radius = training.options.weight_radius;
  Tensor weights = torch::zeros({outputs, training.pool.features.size(1)});
  for (int step = 0;; ++step) {
    const Tensor loss = PoolLoss(training, weights.requires_grad_());
    const Tensor slope = torch::autograd::grad({loss}, {weights})[0];
    weights = weights.detach();
    const auto gap = ((slope * weights).sum() + radius * slope.norm()).item<double>();
    if (gap < 1e-6 || step == 1000) return loss.item<double>() - gap;
    weights = weights - slope;
    weights = weights * (radius / weights.norm()).clamp_max(1);
  }
}

}  // namespace

Scenario ScenarioOf(const ConvexTraining& training) {
  const int64_t outputs = IsSquared(training.options) ? 1 : 2;
  const double least = LeastLoss(training, outputs);
  return {
      "ConvexRun: " + training.name,
      {{"theorem10", training.catches}},
      [=](Trial& trial) {
        ConvexOptions options = training.options;
        options.schedule = Schedule::kFixedBeforehand;
        options.independent_initial_weights = true;
        const Sample rows = training.pool.Draw(options.rows, trial.random);
        auto learner = std::make_unique<Learner>(training.pool, training.sgd, outputs);
        learner->weights().fill_(training.start);
        ConvexRun run = Must(ConvexRun::Attach(*learner->model, learner->optimizer, options));
        for (int step = 0; step < training.steps; ++step) {
          if (training.restarts && step == training.steps - 1) {
            auto fresh = std::make_unique<Learner>(training.pool, training.sgd, outputs);
            ConvexRun resumed = Must(ConvexRun::Attach(*fresh->model, fresh->optimizer, options));
            Restart(*learner, run, *fresh, resumed);
            run = std::move(resumed);
            learner = std::move(fresh);
          }
          const Tensor batch = (torch::arange(training.batch_rows) + step * training.batch_rows)
                                   .remainder(options.rows);
          const auto [features, labels] = rows.Pick(batch);
          Must(run.Step(batch, features, outputs == 1 ? labels : labels.gt(0).to(torch::kLong)));
        }
        // The base excess holds for every law, so the model class may be taken to hold them all.
        const std::vector none{Misspecification::Declared(0, "the class holds every law")};
        trial["theorem10"].Upper(Must(run.Certify(none, kDelta)).front(),
                                 PoolLoss(training, learner->weights()).item<double>() - least);
      },
      /*quick_trials=*/30,
      kTrainingTrials};
}

Scenario StabilityScenario() {
  constexpr int64_t kRows = 6;
  const Pool pool = Pool::Noise(1);
  return {"ConvexRun: twins on opposite labels",
          {{"stability", {Fault::kHalvedSlack}, 0}},
          [=](Trial& trial) {
            const double decay = trial.random.Coin(0.5) ? 0 : 20 * trial.random.Uniform();
            const Random schedule(std::to_string(trial.random.Bits()));
            double stability = 0;
            const auto trained_on = [&](double label) {
              Learner learner(pool, torch::optim::SGDOptions(0).weight_decay(decay));
              ConvexRun run = Must(ConvexRun::Attach(*learner.model, learner.optimizer,
                                                     {.rows = kRows,
                                                      .feature_norm = 1,
                                                      .weight_radius = 0.05,
                                                      .schedule = Schedule::kFixedBeforehand,
                                                      .independent_initial_weights = true,
                                                      .objective = ConvexObjective::kSquaredError,
                                                      .target_norm = 1}));
              Random random = schedule;
              for (int step = 0; step < 4; ++step) {
                std::vector<int64_t> batch(1 + random.Below(kRows));
                for (int64_t& row : batch) row = random.Below(kRows);
                learner.SetRate(0.012 * random.Uniform());
                const Tensor features = torch::ones({std::ssize(batch), 1});
                Must(run.Step(at::tensor(batch, at::kLong), features, features * label));
              }
              stability = SumOverRows(Must(run.Stability()).value());
              return learner.weights().item<double>();
            };
            const auto loss = [](double weight) { return (weight - 1) * (weight - 1) / 2; };
            const double moved = std::abs(loss(trained_on(1)) - loss(trained_on(-1)));
            trial["stability"].Upper({.bound = stability, .truth = moved, .trivial = 1});
          },
          /*quick_trials=*/30,
          kTrainingTrials};
}

}  // namespace shiftcert::validity
