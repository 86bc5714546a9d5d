#include "shiftcert/estimators/views.h"

#include <Eigen/Core>
#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "shiftcert/estimators/cell_shift.h"
#include "shiftcert/estimators/cluster_view.h"
#include "shiftcert/monitor/certify.h"
#include "validity/frame/traffic.h"
#include "validity/frame/truths.h"
#include "validity/plain/scenarios.h"

// A hold-out bound, carried across the shift on each kind of view. A row is one of a few points on
// a line. The model is wrong on the upper half, which deployment makes more common.
namespace shiftcert::validity {
namespace {

using estimators::CellCounts;
using Points = std::vector<double>;

constexpr int kPoints = 12;
constexpr estimators::ViewOptions kOptions{.max_cells = 4};

struct Fitted {
  int cells = 0;
  std::function<std::optional<int>(double point)> cell_of;
};

Fitted Quantiles(const Points& points) {
  const auto view = Must(estimators::QuantileView::Fit(points, kOptions));
  return {view.cells(), [=](double point) { return view.Cell(point); }};
}

Fitted ClassesAndConfidences(const Points& points) {
  const auto class_of = [](double point) { return static_cast<int>(point) % 2; };
  std::vector<int> classes;
  std::vector<double> confidences;
  for (const double point : points) {
    classes.push_back(class_of(point));
    confidences.push_back(point / kPoints);
  }
  const auto view = Must(estimators::ClassConfidenceView::Fit(2, classes, confidences, kOptions));
  return {view.cells(), [=](double point) { return view.Cell(class_of(point), point / kPoints); }};
}

Fitted Groups(const Points& points) {
  const auto group_of = [](double point) { return Numeral(static_cast<size_t>(point) / 3); };
  std::vector<std::string_view> groups(points.size());
  std::ranges::transform(points, groups.begin(), group_of);
  const auto view = Must(estimators::GroupView::Fit(groups, kOptions));
  return {view.cells(), [=](double point) { return view.Cell(group_of(point)); }};
}

Fitted Clusters(const Points& points) {
  const Eigen::Map<const Eigen::VectorXd> column(points.data(), std::ssize(points));
  const auto view = Must(estimators::ClusterView::Fit(column, kOptions));
  return {view.cells(), [=](double point) { return view.Cell({&point, 1}); }};
}

template <class Number>
std::vector<Number> ByCell(const Fitted& view, const std::vector<Number>& by_point) {
  std::vector<Number> by_cell(view.cells);
  for (int point = 0; point < kPoints; ++point) {
    by_cell[view.cell_of(point).value()] += by_point[point];
  }
  return by_cell;
}

Scenario Carried(const std::string& name, Fitted (*fit)(const Points&)) {
  constexpr int64_t kRows = 2000;
  constexpr double kRisk = 0.8;
  const std::vector training(kPoints, 1.0 / kPoints);
  std::vector deployment(kPoints, 2 * kRisk / kPoints);
  std::fill_n(deployment.begin(), kPoints / 2, 2 * (1 - kRisk) / kPoints);
  return {"carried: a view of " + name, {{"carried", {Fault::kHalvedSlack}}}, [=](Trial& trial) {
            Points points(150);
            for (double& point : points) point = static_cast<double>(trial.random.Below(kPoints));
            const Fitted view = fit(points);
            // Exactly what these cells miss.
            const double residual = Renyi(1, training, deployment) -
                                    Renyi(1, ByCell(view, training), ByCell(view, deployment));
            const auto before = trial.random.Multinomial(kRows, training);
            const auto after = trial.random.Multinomial(kRows, deployment);
            const int64_t errors =
                std::accumulate(before.begin() + kPoints / 2, before.end(), int64_t{0});
            DeltaLedger ledger = Ledger();
            const Certificate holdout = Must(
                CertifyHoldout(Must(LossSummary::OfErrors(errors, kRows)), ledger, kDelta / 2));
            const auto cells = Must(estimators::CellShiftUpper<estimators::CellKlTrainDeploy>(
                Must(CellCounts::FromCounts(ByCell(view, before))),
                Must(CellCounts::FromCounts(ByCell(view, after))), ledger, kDelta / 2));
            const auto shift =
                Must(DeclareRowShift(cells, estimators::ModelView{name}, std::max(residual, 0.0)));
            trial["carried"].Upper(Must(CarryAcrossShift(holdout, shift)), kRisk);
          }};
}

}  // namespace

Scenarios ViewScenarios() {
  return {Carried("quantiles", Quantiles), Carried("class and confidence", ClassesAndConfidences),
          Carried("groups", Groups), Carried("clusters", Clusters)};
}

}  // namespace shiftcert::validity
