#include "models/copula.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "common.h"
#include "models/mixture.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

using Eigen::ArrayXd;
using Folds = std::array<Points, 2>;

Folds Split(const Points& scores, uint64_t seed) {
  const std::vector<int> order = Random(seed, 0xf01d).Permutation(scores.cols());
  return {Choose(scores, std::span(order).first(order.size() / 2)),
          Choose(scores, std::span(order).subspan(order.size() / 2))};
}

// From normal quantiles to Student ones, by interpolation on a scale where the map is nearly
// straight.
Points StudentScores(const Points& scores, double degrees) {
  if (std::isinf(degrees)) return scores;
  constexpr double kStep = 0.02;
  std::vector<double> knots(static_cast<int>(scores.cwiseAbs().maxCoeff() / kStep) + 2);
  for (size_t i = 0; i < knots.size(); ++i) {
    knots[i] =
        std::log1p(-StudentQuantile(std::erfc(i * kStep / std::numbers::sqrt2) / 2, degrees));
  }
  return scores.unaryExpr([&](double score) {
    const double at = std::abs(score) / kStep;
    const int below = at;
    return std::copysign(std::expm1(std::lerp(knots[below], knots[below + 1], at - below)), score);
  });
}

// ln of the density of the ranks: the model's over that of the standard margins.
ArrayXd LogCopula(const Mixture& model, const Points& points, double degrees) {
  ArrayXd logs = model.LogDensity(points);
  for (const auto& row : points.rowwise())
    logs -= LogStudentDensity(row.transpose().array().square(), 1, degrees);
  return logs;
}

}  // namespace

CopulaShape BestStudentCopula(const Points& scores, const EstimateOptions& options) {
  const Folds folds = Split(scores, options.seed);
  const auto held_out = [&](double degrees) {
    return LogCopula(Mixture(StudentScores(folds[0], degrees), degrees, options),
                     StudentScores(folds[1], degrees), degrees);
  };
  const ArrayXd gaussian = held_out(kInfinity);
  CopulaShape best{.gain = -kInfinity};
  constexpr std::array kLadder = {40.0, 20.0, 12.0, 8.0,  5.5, 4.0,  3.0,
                                  2.5,  2.0,  1.5,  1.25, 1.0, 0.75, 0.5};
  for (size_t step = 0; step < kLadder.size(); ++step) {
    Report(options, "fitting Student copulas", static_cast<double>(step) / kLadder.size());
    const Finding gain = MeanOf(held_out(kLadder[step]) - gaussian);
    if (step > 0 && !(gain.value > best.gain)) break;
    best = {kLadder[step], 0, gain.value, gain.noise};
  }
  return best;
}

CopulaShape BestMixture(const Points& scores, const EstimateOptions& options) {
  constexpr int kMostSplits = 5;
  const Folds folds = Split(scores, options.seed);
  Mixture model(folds[0], kInfinity, options);
  const ArrayXd gaussian = model.LogDensity(folds[1]);
  const double parameters = scores.rows() * (scores.rows() + 3) / 2.0;
  CopulaShape best{.degrees = kInfinity};
  for (int splits = 1; splits <= kMostSplits; ++splits) {
    // Symmetric structure shows only at the second split.
    if (splits > std::max(2, best.splits + 1) ||
        2 * model.components() * parameters > folds[0].cols())
      break;
    Report(options, "fitting mixtures",
           static_cast<double>(model.components()) / (1 << kMostSplits));
    model.Grow(folds[0], options);
    const Finding gain = MeanOf(model.LogDensity(folds[1]) - gaussian);
    if (gain.value > best.gain) best = {kInfinity, splits, gain.value, gain.noise};
  }
  return best;
}

Finding CopulaInformation(const Points& scores, int x_columns, const CopulaShape& shape,
                          const EstimateOptions& options) {
  const Points points = StudentScores(scores, shape.degrees);
  const Folds folds = Split(points, options.seed);
  // A model flatters the rows it was fitted on by as much, to first order, as it wrongs the others.
  // So both halves' models score all the rows.
  ArrayXd terms = ArrayXd::Zero(points.cols());
  int components = 0;
  for (int fold = 0; fold < 2; ++fold) {
    Report(options, "fitting the chosen model", fold / 2.0);
    Mixture model(folds[fold], shape.degrees, options);
    for (int split = 0; split < shape.splits; ++split) model.Grow(folds[fold], options);
    components = std::max(components, model.components());
    terms += (model.LogDensity(points) - model.LogDensity(points.topRows(x_columns)) -
              model.LogDensity(points.bottomRows(points.rows() - x_columns), x_columns)) /
             2;
  }
  Finding finding = MeanOf(terms);
  finding.detail = std::isinf(shape.degrees)
                       ? absl::StrFormat("normal components: %d", components)
                       : absl::StrFormat("degrees of freedom: %g", shape.degrees);
  return finding;
}

}  // namespace shiftcert::estimators
