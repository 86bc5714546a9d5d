#pragma once

#include <Eigen/Core>
#include <vector>

#include "samples/encoding.h"
#include "shiftcert/estimators/estimate.h"

namespace shiftcert::estimators {

// A mixture of normal laws, or of Student laws with `degrees` of freedom, for points of about unit
// scale. Its margins are mixtures of the same kind.
class Mixture {
 public:
  // Fits one component. Infinite `degrees` mean normal.
  Mixture(const Points& points, double degrees, const EstimateOptions& options);

  // Splits each component that has rows to spare along its longest axis, and fits again.
  void Grow(const Points& points, const EstimateOptions& options);

  // Under the margin of the coordinates from `first`, as many as `points` has.
  Eigen::ArrayXd LogDensity(const PointsRef& points, int first = 0) const;

  int components() const { return components_.size(); }

 private:
  struct Component {
    double weight = 1;
    Eigen::VectorXd mean;
    Eigen::MatrixXd scatter;
  };

  // ln(weight * density), and the squared Mahalanobis distances behind it.
  Eigen::ArrayXd LogJoint(const Component& component, const PointsRef& points, int first,
                          Eigen::ArrayXd& distances) const;
  void Fit(const Points& points, const EstimateOptions& options);

  double degrees_;
  std::vector<Component> components_;
};

// ln of the standard Student density, at squared distances from its centre.
Eigen::ArrayXd LogStudentDensity(const Eigen::ArrayXd& distances, int dimensions, double degrees);

}  // namespace shiftcert::estimators
