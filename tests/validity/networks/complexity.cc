#include <memory>
#include <optional>
#include <utility>

#include "shiftcert/monitor/certify.h"
#include "validity/networks/runs.h"

// PacBayesRun and CompressedRun.
namespace shiftcert::validity {
namespace {

using torch::Tensor;

RowLosses ErrorsOf(const Learner& learner, const Sample& rows) {
  return [&](const Tensor& picked) { return rows.Pick(picked).Errors(learner.weights()); };
}

}  // namespace

Scenario ScenarioOf(const PosteriorTraining& training) {
  return {
      "PacBayesRun: " + training.name,
      {{"pac_bayes", training.catches}},
      [=](Trial& trial) {
        PacBayesOptions options = training.options;
        options.loss = kZeroOneLoss;
        options.independent_initial_weights = true;
        options.seed = trial.random.Bits();
        const Sample rows = training.pool.Draw(options.rows, trial.random);
        auto learner = std::make_unique<Learner>(training.pool, training.gain);
        PacBayesRun run = Must(PacBayesRun::Attach(*learner->model, learner->optimizer, options));
        const auto step = [&](const Tensor& batch) {
          Must(run.Step(batch, learner->LinearLosses(rows.Pick(batch)).mean()));
        };
        if (options.prior_rows > 0) {
          for (int pass = 0; pass < 4; ++pass) step(torch::arange(options.prior_rows));
          Must(run.FixPrior());
        }
        double risk = 0.5;
        if (training.by_steps) {
          step(torch::arange(options.prior_rows, options.rows));
          auto fresh = std::make_unique<Learner>(training.pool, training.gain);
          PacBayesRun resumed = Must(PacBayesRun::Attach(*fresh->model, fresh->optimizer, options));
          Restart(*learner, run, *fresh, resumed);
          run = std::move(resumed);
          learner = std::move(fresh);
        } else {
          learner->weights().add_(rows.features.t().mv(rows.labels), training.gain / rows.size());
          risk = training.pool.GibbsRisk(learner->weights(), options.prior_deviation);
        }
        trial["pac_bayes"].Upper(Must(run.Certify(ErrorsOf(*learner, rows), kDelta,
                                                  {.draws = 200, .rows_per_draw = 16})),
                                 risk);
      },
      /*quick_trials=*/training.catches.empty() ? 8 : 20,
      kTrainingTrials};
}

Scenario ScenarioOf(const CompressedTraining& training) {
  return {"CompressedRun: " + training.name, training.aims,
          [=](Trial& trial) {
            CompressedOptions options = training.options;
            options.loss = kZeroOneLoss;
            options.independent_initial_weights = true;
            options.delta = 2 * kDelta;  // The Occam bound and Theorem 8 are judged apart.
            const Sample rows = training.pool.Draw(options.rows, trial.random);
            auto learner = std::make_unique<Learner>(training.pool, training.rate);
            CompressedRun run =
                Must(CompressedRun::Attach(*learner->model, learner->optimizer, options));
            Must(run.Step(learner->LinearLosses(rows).mean()));
            Must(run.Encode());
            if (training.restarts) {
              auto fresh = std::make_unique<Learner>(training.pool, training.rate);
              CompressedRun resumed =
                  Must(CompressedRun::Attach(*fresh->model, fresh->optimizer, options));
              Restart(*learner, run, *fresh, resumed);
              run = std::move(resumed);
              learner = std::move(fresh);
            }
            const double risk = training.pool.Risk(learner->weights());
            const double gap = risk - rows.ErrorRate(learner->weights());
            trial["occam"].Upper(Must(run.Certify(ErrorsOf(*learner, rows), kDelta)), risk);
            trial["theorem8"].Upper(Must(CertifyGap(Must(run.Renyi2()), options.rows, kZeroOneLoss,
                                                    std::nullopt, run.ledger(), kDelta)),
                                    gap);
            trial["theorem5"].Expected(
                Must(CertifyExpectedGap(Must(run.Information()), options.rows, kZeroOneLoss)), gap);
          },
          /*quick_trials=*/40, kTrainingTrials};
}

}  // namespace shiftcert::validity
