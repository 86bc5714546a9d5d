#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "validity/networks/runs.h"

namespace shiftcert::validity {
namespace {

using torch::Tensor;

constexpr int kRanks = 2;

struct Meeting {
  std::mutex mutex;
  std::condition_variable summed;
  Tensor first;  // Of the rank that is waiting.
  int64_t sums = 0;
};

// As much of c10d::Backend as Ranks uses, for two threads.
struct ThreadGroup : c10::intrusive_ptr_target {
  ThreadGroup(Meeting& meeting, int rank) : meeting(meeting), rank(rank) {}

  int getRank() const { return rank; }
  static int getSize() { return kRanks; }
  bool wait() const { return met; }
  ThreadGroup* allreduce(std::vector<Tensor>& tensors) {
    std::unique_lock lock(meeting.mutex);
    if (const Tensor first = std::exchange(meeting.first, Tensor()); first.defined()) {
      tensors[0].copy_(first.add_(tensors[0]));
      ++meeting.sums;
      meeting.summed.notify_all();
    } else {
      meeting.first = tensors[0];
      met = meeting.summed.wait_for(lock, std::chrono::minutes(2),
                                    [&, sums = meeting.sums] { return meeting.sums > sums; });
    }
    return this;
  }

  Meeting& meeting;
  int rank;
  bool met = true;
};

struct Trained {
  Tensor weights;
  Certificate gap;
  Certificate risk;
};

// Both ranks hold all of the held-out rows, and must not count them twice.
Trained TrainOneRank(const NoisyTraining& training, const NoisyOptions& options, int rank,
                     const Sample& rows, const Sample& held_out) {
  torch::set_num_threads(1);
  Learner learner(training.pool, 1.0);
  NoisyRun run = Must(NoisyRun::Attach(*learner.model, learner.optimizer, options));
  for (int step = 0; step < training.steps; ++step) {
    const bool given = options.batches == Batches::kGiven;
    const Tensor batch = given ? torch::arange(rank, rows.size(), kRanks) : run.NextBatch();
    if (given) Must(run.UseBatch(batch));
    Must(batch.numel() == 0 ? run.Step() : run.Step(learner.LinearLosses(rows.Pick(batch))));
  }
  const Tensor errors = held_out.Errors(learner.weights()).to(torch::kBool);
  return {learner.weights(), Must(run.Certify()),
          Must(run.CertifyHoldout(torch::arange(held_out.size()), errors, kDelta))};
}

}  // namespace

Scenario OnTwoRanks(const NoisyTraining& training) {
  return {"NoisyRun on two ranks: " + training.name,
          {{"theorem5", training.catches, 0}, {"holdout"}},
          [=](Trial& trial) {
            const Sample rows = training.pool.Draw(training.options.rows, trial.random);
            const Sample held_out = training.pool.Draw(30, trial.random);
            const NoisyOptions shared = Completed(training.options, trial.random);
            Meeting meeting;
            const auto train = [&](int rank) {
              NoisyOptions options = shared;
              options.ranks = Ranks::OfGroup(c10::make_intrusive<ThreadGroup>(meeting, rank));
              return TrainOneRank(training, options, rank, rows, held_out);
            };
            std::future<Trained> other = std::async(std::launch::async, train, 1);
            const Trained trained = train(0);
            other.get();
            const double risk = training.pool.Risk(trained.weights);
            trial["theorem5"].Expected(trained.gap, risk - rows.ErrorRate(trained.weights),
                                       training.pool.LeastGap());
            trial["holdout"].Upper(trained.risk, risk);
          },
          /*quick_trials=*/training.catches.empty() ? 100 : 300,
          kTrainingTrials};
}

}  // namespace shiftcert::validity
