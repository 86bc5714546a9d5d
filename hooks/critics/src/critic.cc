#include "shiftcert/critics/critic.h"

#include <ATen/CPUGeneratorImpl.h>
#include <absl/strings/str_cat.h>
#include <torch/torch.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "boundary.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::critics {
namespace {

using at::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kEmbedding = 32;
constexpr int kStepsPerCheck = 25;
constexpr int kPatience = 8;

struct Pairs {
  Tensor x;
  Tensor y;

  int64_t rows() const { return x.size(0); }
  Pairs Choose(const Tensor& rows) const {
    return {x.index_select(0, rows), y.index_select(0, rows)};
  }
};

// Scales by the training rows alone, and draws in far tails. Both are one to one.
Tensor Scaled(const Tensor& values, const Tensor& training_rows) {
  const Tensor centred = values - std::get<0>(values.index_select(0, training_rows).median(0));
  const Tensor spread = centred.index_select(0, training_rows).abs();
  const Tensor typical = std::get<0>(spread.median(0));
  const Tensor scale = at::where(typical > 0, typical, spread.mean(0));
  return (2 * at::asinh(centred / (3 * at::where(scale > 0, scale, 1.0)))).to(at::kFloat);
}

// Scores a pair by the inner product of two perceptrons' outputs. torch::nn layers would draw their
// first weights from the global generator.
class Critic {
 public:
  Critic(const Pairs& pairs, int64_t hidden, at::Generator& generator) {
    for (const int64_t inputs : {pairs.x.size(1), pairs.y.size(1)}) {
      const int64_t widths[] = {inputs, hidden, hidden, kEmbedding};
      for (int layer = 0; layer < kLayers; ++layer) {
        const Tensor weights = at::randn({widths[layer], widths[layer + 1]}, generator, at::kFloat);
        parameters_.push_back((weights / std::sqrt(widths[layer])).requires_grad_());
        parameters_.push_back(at::zeros({widths[layer + 1]}, at::kFloat).requires_grad_());
      }
    }
  }

  // Entry (i, j) scores x_i with y_j.
  Tensor Scores(const Pairs& pairs) const { return Embed(pairs.x, 0).mm(Embed(pairs.y, 1).t()); }
  const std::vector<Tensor>& parameters() const { return parameters_; }

  Critic Frozen() const {
    Critic copy = *this;
    for (Tensor& parameter : copy.parameters_) parameter = parameter.detach().clone();
    return copy;
  }

 private:
  static constexpr int kLayers = 3;

  Tensor Embed(Tensor values, int side) const {
    for (int layer = 0; layer < kLayers; ++layer) {
      const int at = 2 * (side * kLayers + layer);
      values = at::addmm(parameters_[at + 1], layer == 0 ? values : values.relu(), parameters_[at]);
    }
    return values;
  }

  std::vector<Tensor> parameters_;
};

Tensor MeanOffDiagonal(const Tensor& values) {
  const int64_t rows = values.size(0);
  return values.masked_fill(at::eye(rows, at::kBool), 0).sum() / (rows * (rows - 1));
}

Tensor InfoNce(const Tensor& scores) {
  return scores.log_softmax(1).diagonal().mean() + std::log(scores.size(0));
}

// The logistic objective has the log density ratio as its optimum, like NWJ and SMILE, and trains
// without their exploding gradients.
Tensor TrainingGain(const Tensor& scores, Objective objective) {
  if (objective == Objective::kInfoNce) return InfoNce(scores);
  return at::log_sigmoid(scores.diagonal()).mean() + MeanOffDiagonal(at::log_sigmoid(-scores));
}

Tensor Bound(const Tensor& scores, const CriticOptions& options) {
  if (options.objective == Objective::kInfoNce) return InfoNce(scores);
  const Tensor paired = scores.diagonal().mean();
  if (options.objective == Objective::kNwj) return paired + 1 - MeanOffDiagonal(scores.exp());
  return paired -
         MeanOffDiagonal(scores.clamp(-options.smile_clip, options.smile_clip).exp()).log();
}

// One value per batch. The batches differ in size by at most a row, and hold at least `batch`.
template <class Measure>
Tensor OverBatches(const Critic& critic, const Pairs& pairs, int64_t batch,
                   const Measure& measure) {
  const torch::NoGradGuard no_gradients;
  std::vector<Tensor> values;
  for (const Tensor& rows :
       at::arange(pairs.rows()).tensor_split(std::max<int64_t>(1, pairs.rows() / batch))) {
    values.push_back(measure(critic.Scores(pairs.Choose(rows)).to(at::kDouble)));
  }
  return at::stack(values);
}

Critic Train(const Pairs& training, const Pairs& validation, const CriticOptions& options,
             at::Generator& generator, int& steps) {
  const Critic critic(training, options.hidden, generator);
  torch::optim::Adam optimizer(critic.parameters(),
                               torch::optim::AdamOptions(options.learning_rate));
  const auto gain = [&](const Tensor& scores) { return TrainingGain(scores, options.objective); };
  const int64_t batch = std::min<int64_t>(options.batch, training.rows());
  const int64_t batches = training.rows() / batch;
  Critic best = critic.Frozen();
  double best_gain = -kInfinity;
  Tensor order;
  for (int stale = 0; steps < options.max_steps && stale < kPatience;) {
    if (steps % batches == 0) order = at::randperm(training.rows(), generator, at::kLong);
    optimizer.zero_grad();
    (-gain(critic.Scores(training.Choose(order.narrow(0, steps % batches * batch, batch)))))
        .backward();
    optimizer.step();
    ++steps;
    if (steps % kStepsPerCheck != 0 && steps < options.max_steps) continue;
    if (options.progress) options.progress(static_cast<double>(steps) / options.max_steps);
    const double validated = OverBatches(critic, validation, batch, gain).mean().item<double>();
    ++stale;
    if (validated > best_gain) {
      best = critic.Frozen();
      best_gain = validated;
      stale = 0;
    }
  }
  return best;
}

absl::StatusOr<InformationLowerBound> Estimate(const Tensor& x, const Tensor& y,
                                               const CriticOptions& options) {
  const int64_t rows = x.defined() && x.dim() > 0 ? x.size(0) : 0;
  internal::Check check("EstimateLowerBound");
  SHIFTCERT_RETURN_IF_ERROR(
      check.AtLeast("the rows of x", rows, 100)
          .That(y.defined() && y.dim() > 0 && y.size(0) == rows, "y must have as many rows as x")
          .AtLeast("hidden", options.hidden, 1)
          .AtLeast("batch", options.batch, 2)
          .AtLeast("max_steps", options.max_steps, 1)
          .Positive("learning_rate", options.learning_rate)
          .Positive("smile_clip", options.smile_clip)
          .status());
  // The caller may be evaluating a model.
  const c10::InferenceMode ordinary_tensors(false);
  const at::AutoGradMode gradients(true);
  const auto flat = [&](const Tensor& values) {
    return values.detach().to(at::kCPU, at::kDouble).reshape({rows, values.numel() / rows});
  };
  const Pairs raw{flat(x), flat(y)};
  for (const auto& [name, values] : {std::pair("x", raw.x), {"y", raw.y}}) {
    check.That(values.numel() > 0 && values.isfinite().all().item<bool>(),
               absl::StrCat(name, " must have a column, and only finite values"));
  }
  SHIFTCERT_RETURN_IF_ERROR(check.status());

  at::Generator generator = at::detail::createCPUGenerator(options.seed);
  const std::vector<Tensor> parts =
      at::randperm(rows, generator, at::kLong).tensor_split({rows * 6 / 10, rows * 7 / 10});
  const Pairs pairs{Scaled(raw.x, parts[0]), Scaled(raw.y, parts[0])};
  InformationLowerBound result;
  const Critic critic =
      Train(pairs.Choose(parts[0]), pairs.Choose(parts[1]), options, generator, result.steps);

  const int64_t test_rows = parts[2].size(0);
  const Tensor values =
      OverBatches(critic, pairs.Choose(parts[2]), std::min<int64_t>(options.batch, test_rows / 2),
                  [&](const Tensor& scores) { return Bound(scores, options); });
  result.value = values.mean().item<double>();
  result.standard_error = values.std().item<double>() / std::sqrt(values.size(0));
  SHIFTCERT_RETURN_IF_ERROR(
      check
          .That(std::isfinite(result.value),
                "the critic's scores overflowed; lower learning_rate, or use InfoNCE")
          .status());
  const bool info_nce = options.objective == Objective::kInfoNce;
  result.ceiling =
      info_nce ? std::log(std::ceil(static_cast<double>(test_rows) / values.size(0))) : kInfinity;
  result.method = info_nce                               ? "InfoNCE lower bound"
                  : options.objective == Objective::kNwj ? "NWJ lower bound"
                                                         : "SMILE, a clipped lower bound";
  return result;
}

}  // namespace

absl::StatusOr<InformationLowerBound> EstimateLowerBound(const Tensor& x, const Tensor& y,
                                                         const CriticOptions& options) {
  return internal::Guarded("EstimateLowerBound", [&] { return Estimate(x, y, options); });
}

}  // namespace shiftcert::critics
