#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "samples/encoding.h"

namespace shiftcert::estimators {

// Multinomial logistic regression, in which class 0 has logit 0.
class Softmax {
 public:
  // Keeps a standardised copy of the features.
  Softmax(const Points& features, std::span<const int> labels, int classes);

  // Minimises the summed log loss plus ridge * |weights|^2 / 2 by L-BFGS, from the last fit.
  void Fit(double ridge);

  // One row for each class after the first.
  Eigen::MatrixXd Logits(const PointsRef& features) const;

 private:
  double Loss(const Eigen::MatrixXd& weights, double ridge, Eigen::MatrixXd& gradient) const;
  Points Standardise(const PointsRef& features) const;

  Eigen::VectorXd mean_;
  Eigen::VectorXd inverse_scale_;
  Points features_;  // The last is constant.
  std::vector<int> labels_;
  Eigen::MatrixXd weights_;
};

// Replaces logits by the chances of the classes after the first, and gives each row's log loss.
Eigen::ArrayXd LogLosses(Eigen::MatrixXd& logits, std::span<const int> labels);

}  // namespace shiftcert::estimators
