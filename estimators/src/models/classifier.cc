#include "models/classifier.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "common.h"
#include "linear_algebra.h"
#include "models/softmax.h"
#include "parallel.h"

namespace shiftcert::estimators {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

// The last three are taken of normal scores, which tame skewed columns.
enum class Expansion { kLinear, kSquares, kQuadratic, kRanks, kSquaredRanks, kFlexible };
constexpr std::array kExpansionNames = {"linear", "linear and squared",    "quadratic",
                                        "rank",   "rank and squared rank", "hinge and random-wave"};
// Nats of held-out loss that each must save before it is believed.
constexpr std::array kHandicaps = {0.0, 2.0, 3.0, 1.0, 3.0, 5.0};
constexpr std::array kRidges = {3000.0, 100.0, 3.0, 0.1};
constexpr int kMostTrainingRows = 20000;

Points Expand(const Points& z, Expansion expansion, uint64_t seed) {
  if (expansion == Expansion::kLinear || expansion == Expansion::kRanks) return z;
  if (expansion == Expansion::kSquares || expansion == Expansion::kSquaredRanks) {
    return Stack(z, z.cwiseAbs2());
  }
  const int size = z.rows();
  if (expansion == Expansion::kQuadratic) {
    Points products(size * (size + 1) / 2, z.cols());
    for (int row = 0; row < z.cols(); ++row) {
      for (int i = 0, out = 0; i < size; ++i) {
        for (int j = 0; j <= i; ++j) products(out++, row) = z(i, row) * z(j, row);
      }
    }
    return Stack(z, products);
  }

  Random random(seed, 0xfea7);
  MatrixXd frequencies(std::min(128, 16 * size), size);
  Eigen::VectorXd phases(frequencies.rows());
  for (int wave = 0; wave < frequencies.rows(); ++wave) {
    // Each wave runs along a few columns, as interactions mostly do.
    frequencies.row(wave).setZero();
    for (int part = 0; part < 3; ++part)
      frequencies(wave, random.Below(size)) += 0.8 * NormalQuantile(random.Uniform());
    phases[wave] = 2 * std::numbers::pi * random.Uniform();
  }
  Points features = Stack(z, (z.colwise().squaredNorm().array() / size + 1).log().matrix());
  for (const double knot : {-1.0, 0.0, 1.0})
    features = Stack(features, (z.array() - knot).abs().matrix());
  return Stack(features, (Product(frequencies, z).colwise() + phases).array().cos().matrix());
}

class CrossFit {
 public:
  CrossFit(const Points& points, std::span<const int> labels, int classes,
           const EstimateOptions& options)
      : points_(points),
        scores_(NormalScores(Sample(Rows(points.transpose())), Ties::kKeep, 0)),
        labels_(labels),
        classes_(classes),
        options_(options) {
    // Folds take each class's rows in turn, and train on a limited number of them.
    std::vector<int> seen(classes);
    const int limit = 2 * std::max(kMostTrainingRows / classes, 1000);
    for (const int row : Random(options.seed, 0xc1a5).Permutation(labels.size())) {
      const int turn = seen[labels[row]]++;
      folds_[turn % 2].push_back(row);
      if (turn < limit) training_[turn % 2].push_back(row);
    }
    const auto log_thinning = [&](int label) {
      return std::log(std::max(1.0, static_cast<double>(seen[label]) / limit));
    };
    offsets_.resize(classes - 1);
    for (int label = 1; label < classes; ++label)
      offsets_[label - 1] = log_thinning(label) - log_thinning(0);
  }

  // Every row's logits, from the model of the other fold.
  MatrixXd Run(std::string& name) const {
    std::vector<Choice> choices = {{Expansion::kLinear}, {Expansion::kRanks}};
    if (points_.rows() <= 256)
      choices.insert(choices.begin(), {{Expansion::kSquares}, {Expansion::kSquaredRanks}});
    if (points_.rows() <= 64) choices.insert(choices.begin(), {Expansion::kFlexible});
    if (points_.rows() > 1 && points_.rows() <= 24)
      choices.insert(choices.begin(), {Expansion::kQuadratic});
    ParallelFor(choices.size(), options_, "choosing a classifier",
                [&](int index) { Tune(choices[index]); });
    const Choice best = std::ranges::min(choices, {}, &Choice::loss);
    name = absl::StrFormat("logistic regression on %s features",
                           kExpansionNames[static_cast<int>(best.expansion)]);

    MatrixXd logits(classes_ - 1, points_.cols());
    ParallelFor(2, options_, "cross-fitting", [&](int fold) {
      Softmax model = Untrained(fold, best.expansion);
      model.Fit(best.ridge);
      constexpr size_t kBlock = 2048;
      const std::span<const int> others = folds_[1 - fold];
      for (size_t first = 0; first < others.size(); first += kBlock) {
        const auto rows = others.subspan(first, std::min(kBlock, others.size() - first));
        const MatrixXd block = model.Logits(Features(rows, best.expansion));
        for (size_t i = 0; i < rows.size(); ++i) logits.col(rows[i]) = block.col(i) + offsets_;
      }
    });
    return logits;
  }

 private:
  struct Choice {
    Expansion expansion;
    double ridge = kRidges[0];
    double loss = kInfinity;
  };

  Points Features(std::span<const int> rows, Expansion expansion) const {
    return Expand(Choose(expansion >= Expansion::kRanks ? scores_ : points_, rows), expansion,
                  options_.seed);
  }

  std::vector<int> Labels(std::span<const int> rows) const {
    std::vector<int> labels(rows.size());
    std::ranges::transform(rows, labels.begin(), [&](int row) { return labels_[row]; });
    return labels;
  }

  Softmax Untrained(int fold, Expansion expansion) const {
    return {Features(training_[fold], expansion), Labels(training_[fold]), classes_};
  }

  void Tune(Choice& choice) const {
    Softmax model = Untrained(0, choice.expansion);
    const Points held_out = Features(training_[1], choice.expansion);
    for (const double ridge : kRidges) {
      model.Fit(ridge);
      MatrixXd logits = model.Logits(held_out);
      const double loss = LogLosses(logits, Labels(training_[1])).sum() +
                          kHandicaps[static_cast<int>(choice.expansion)];
      if (!(loss < choice.loss)) break;
      choice = {choice.expansion, ridge, loss};
    }
  }

  const Points& points_;
  Points scores_;
  std::span<const int> labels_;
  int classes_;
  const EstimateOptions& options_;
  std::array<std::vector<int>, 2> folds_;
  std::array<std::vector<int>, 2> training_;
  Eigen::VectorXd offsets_;
};

double EffectiveRows(const ArrayXd& log_weights) {
  const ArrayXd weights = (log_weights - log_weights.maxCoeff()).exp();
  return Square(weights.sum()) / weights.square().sum();
}

// The share of a sample at ratios so high that the other sample cannot be expected to have a row
// there.
double Unmatched(const ArrayXd& log_ratios, double other_rows) {
  return (log_ratios > std::log(other_rows)).cast<double>().mean();
}

}  // namespace

DensityRatio ClassifierRatio(const Sample& p, const Sample& q, const EstimateOptions& options) {
  const Points points = Encode({&p, &q}, Encoding::kFeatures);
  DensityRatio ratio{.classifier = "none, as every column is constant"};
  Eigen::VectorXd logs = Eigen::VectorXd::Zero(points.cols());
  if (points.rows() > 0) {
    std::vector<int> labels(points.cols());
    std::fill_n(labels.begin(), p.rows(), 1);
    const MatrixXd logits = CrossFit(points, labels, 2, options).Run(ratio.classifier);
    // The ridge shrinks logits and overfitting stretches them; two more parameters undo both.
    Softmax calibration(logits, labels, 2);
    calibration.Fit(0.01);
    logs = calibration.Logits(logits).transpose().array() +
           std::log(static_cast<double>(q.rows()) / p.rows());
  }
  ratio.at_p = logs.head(p.rows());
  ratio.at_q = logs.tail(q.rows());
  ratio.effective_p_rows = EffectiveRows(-ratio.at_p);
  ratio.effective_q_rows = EffectiveRows(ratio.at_q);
  ratio.poor_overlap =
      ratio.effective_p_rows < 0.01 * p.rows() || ratio.effective_q_rows < 0.01 * q.rows() ||
      Unmatched(ratio.at_p, q.rows()) > 0.05 || Unmatched(-ratio.at_q, p.rows()) > 0.05;
  return ratio;
}

Finding ClassifierDivergence(Divergence divergence, const Sample& p, const Sample& q,
                             const EstimateOptions& options) {
  const DensityRatio ratio = ClassifierRatio(p, q, options);
  const double excess = divergence.order() - 1;
  Finding finding =
      std::abs(excess) < 1e-5 ? MeanOf(ratio.at_p) : RenyiOf(excess * ratio.at_p, excess);
  if (divergence == Divergence::TotalVariation())
    finding = MeanOf((1 - (-ratio.at_p.array()).exp()).max(0));
  // The ratio is itself fitted, which adds the second sample's noise.
  finding.noise *= std::sqrt(2.0 + 2.0 * p.rows() / q.rows());
  finding.detail =
      absl::StrFormat("%s; effective rows %.0f of %d and %.0f of %d", ratio.classifier,
                      ratio.effective_p_rows, p.rows(), ratio.effective_q_rows, q.rows());
  if (ratio.poor_overlap) {
    finding.warnings.emplace_back(
        "The samples barely overlap, so the divergence may be far larger, or infinite.");
  }
  return finding;
}

Finding ClassifierInformation(const Sample& features, const RowCodes& labels,
                              const EstimateOptions& options) {
  const Points points = Encode({&features}, Encoding::kFeatures);
  if (points.rows() == 0 || labels.distinct == 1) return {};
  std::string name;
  MatrixXd logits = CrossFit(points, labels.codes, labels.distinct, options).Run(name);
  ArrayXd terms = -LogLosses(logits, labels.codes);
  std::vector<double> shares(labels.distinct);
  for (const int label : labels.codes) shares[label] += 1.0 / points.cols();
  for (int row = 0; row < terms.size(); ++row) terms[row] -= std::log(shares[labels.codes[row]]);
  Finding finding = MeanOf(terms);
  finding.detail = std::move(name);
  return finding;
}

}  // namespace shiftcert::estimators
