#include "models/softmax.h"

#include <cmath>
#include <deque>
#include <utility>

#include "linear_algebra.h"

namespace shiftcert::estimators {
namespace {

using Eigen::MatrixXd;

double Dot(const MatrixXd& a, const MatrixXd& b) { return a.cwiseProduct(b).sum(); }

struct Move {
  MatrixXd step;
  MatrixXd gradient_change;
  double curvature;
};

// The two-loop recursion.
MatrixXd Descent(const std::deque<Move>& moves, MatrixXd direction) {
  std::vector<double> parts(moves.size());
  for (int i = std::ssize(moves) - 1; i >= 0; --i) {
    parts[i] = Dot(moves[i].step, direction) / moves[i].curvature;
    direction -= parts[i] * moves[i].gradient_change;
  }
  if (!moves.empty())
    direction *= moves.back().curvature / moves.back().gradient_change.squaredNorm();
  for (size_t i = 0; i < moves.size(); ++i) {
    direction +=
        (parts[i] - Dot(moves[i].gradient_change, direction) / moves[i].curvature) * moves[i].step;
  }
  return -direction;
}

}  // namespace

Eigen::ArrayXd LogLosses(MatrixXd& logits, std::span<const int> labels) {
  Eigen::ArrayXd losses(logits.cols());
  for (int row = 0; row < logits.cols(); ++row) {
    const std::span<double> own(&logits(0, row), logits.rows());
    double top = 0;
    for (const double logit : own) top = std::max(top, logit);
    const double chosen = labels[row] == 0 ? 0 : own[labels[row] - 1];
    double sum = std::exp(-top);
    for (double& logit : own) sum += logit = std::exp(logit - top);
    for (double& chance : own) chance /= sum;
    losses[row] = top + std::log(sum) - chosen;
  }
  return losses;
}

Softmax::Softmax(const Points& features, std::span<const int> labels, int classes)
    : mean_(features.rowwise().mean()),
      labels_(labels.begin(), labels.end()),
      weights_(MatrixXd::Zero(features.rows() + 1, classes - 1)) {
  inverse_scale_.setZero(features.rows());
  for (const auto& point : features.colwise()) inverse_scale_ += (point - mean_).cwiseAbs2();
  inverse_scale_ = (inverse_scale_ / features.cols()).unaryExpr([](double variance) {
    return variance > 1e-20 ? 1 / std::sqrt(variance) : 0.0;
  });
  features_ = Standardise(features);
}

Points Softmax::Standardise(const PointsRef& features) const {
  Points result(features.rows() + 1, features.cols());
  result.topRows(features.rows()) = inverse_scale_.asDiagonal() * (features.colwise() - mean_);
  result.bottomRows<1>().setOnes();
  return result;
}

MatrixXd Softmax::Logits(const PointsRef& features) const {
  return InnerProducts(weights_, Standardise(features));
}

double Softmax::Loss(const MatrixXd& weights, double ridge, MatrixXd& gradient) const {
  gradient = ridge * weights;
  gradient.bottomRows<1>() *= 1e-3 / ridge;  // Intercepts are all but free.
  double loss = Dot(gradient, weights) / 2;
  // A block is still in the cache when its gradient is taken.
  constexpr int kBlock = 128;
  for (int first = 0; first < features_.cols(); first += kBlock) {
    const int count = std::min<int>(kBlock, features_.cols() - first);
    MatrixXd errors = InnerProducts(weights, features_.middleCols(first, count));
    loss += LogLosses(errors, std::span(labels_).subspan(first, count)).sum();
    for (int row = 0; row < count; ++row) {
      if (labels_[first + row] > 0) errors(labels_[first + row] - 1, row) -= 1;
    }
    gradient += OuterProducts(features_.middleCols(first, count), errors);
  }
  gradient /= features_.cols();
  return loss / features_.cols();
}

void Softmax::Fit(double ridge) {
  std::deque<Move> moves;
  MatrixXd gradient;
  MatrixXd next_gradient;
  double loss = Loss(weights_, ridge, gradient);
  for (int iteration = 0, stalls = 0; iteration < 80 && stalls < 3; ++iteration) {
    MatrixXd step = Descent(moves, gradient);
    double next_loss = Loss(weights_ + step, ridge, next_gradient);
    for (int halvings = 0; !(next_loss <= loss + 1e-4 * Dot(gradient, step)); ++halvings) {
      if (halvings == 30) return;
      step /= 2;
      next_loss = Loss(weights_ + step, ridge, next_gradient);
    }
    weights_ += step;
    MatrixXd change = next_gradient - gradient;
    const double curvature = Dot(step, change);
    if (!(curvature > 0)) return;
    moves.push_back({std::move(step), std::move(change), curvature});
    if (moves.size() > 12) moves.pop_front();
    // A twentieth of a nat over all the rows is far below their noise.
    stalls = (loss - next_loss) * features_.cols() < 0.05 ? stalls + 1 : 0;
    loss = next_loss;
    gradient.swap(next_gradient);
  }
}

}  // namespace shiftcert::estimators
