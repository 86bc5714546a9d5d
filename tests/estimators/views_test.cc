#include "shiftcert/estimators/views.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "cell_support.h"
#include "shiftcert/estimators/cluster_view.h"

namespace shiftcert::estimators {
namespace {

using test::ErrorOf;
using test::Mentions;
using test::Must;
using testing::ElementsAre;

TEST(QuantileView, CutsEqualBinsAndKeepsTiesTogether) {
  std::vector<double> values(100);
  std::iota(values.begin(), values.end(), 0);
  const QuantileView view = Must(QuantileView::Fit(values, {.max_cells = 4}));
  EXPECT_THAT(view.state().edges, ElementsAre(25, 50, 75));
  EXPECT_EQ(view.Cell(25), 1);
  EXPECT_EQ(view.Cell(1e9), 3);
  EXPECT_EQ(view.Cell(NAN), std::nullopt);
  std::fill_n(values.begin(), 70, 0);
  EXPECT_THAT(Must(QuantileView::Fit(values, {.max_cells = 4})).state().edges,
              ElementsAre(70, 80, 90));
}

TEST(QuantileView, ConstantAndMissingColumnsShowNoDrift) {
  for (const double value : {3.0, double{NAN}}) {
    const QuantileView view = Must(QuantileView::Fit(std::vector<double>(50, value)));
    EXPECT_EQ(view.cells(), 1);
    EXPECT_EQ(view.Cell(value), 0);
  }
  std::vector<double> values(50, 3);
  std::fill_n(values.begin(), 20, NAN);
  const QuantileView view = Must(QuantileView::FromState(Must(QuantileView::Fit(values)).state()));
  EXPECT_EQ(view.cells(), 2);
  EXPECT_NE(view.Cell(NAN), view.Cell(3));
}

TEST(ClassConfidenceView, PoolsAClassThatIsNeverPredicted) {
  std::mt19937_64 random(1);
  std::vector<int> predicted;
  std::vector<double> confidence;
  for (int row = 0; row < 1000; ++row) {
    predicted.push_back(row < 745 ? 0 : row < 995 ? 2 : 3);
    confidence.push_back(std::uniform_real_distribution(0.5, 1.0)(random));
  }
  const auto view = Must(ClassConfidenceView::FromState(
      Must(ClassConfidenceView::Fit(4, predicted, confidence)).state()));
  EXPECT_THAT(view.state().group_of_class, ElementsAre(0, 1, 1, 1));
  CellCounts counts = Must(CellCounts::Create(view.cells()));
  for (int row = 0; row < 1000; ++row)
    Must(counts.Add(*view.Cell(predicted[row], confidence[row])));
  EXPECT_THAT(counts.counts(), testing::AllOf(testing::SizeIs(8), testing::Each(testing::Ge(120))));
  EXPECT_EQ(view.Cell(1, 0.5), 6);
  EXPECT_EQ(view.Cell(4, 0.5), std::nullopt);
  predicted[7] = 9;
  EXPECT_THAT(ErrorOf(ClassConfidenceView::Fit(4, predicted, confidence)),
              Mentions("predicted[7]", "got 9"));
}

TEST(GroupView, ACategorySeenOnlyInDeploymentIsReportedAndChargedTheWorstLoss) {
  std::vector<std::string_view> groups(100, "north");
  std::fill_n(groups.begin(), 30, "");
  std::fill_n(groups.begin(), 6, "east");
  std::fill_n(groups.begin(), 3, "west");
  const GroupView view = Must(GroupView::Fit(groups));
  EXPECT_EQ(view.cells(), 3);
  EXPECT_EQ(view.Cell("east"), view.Cell("west"));
  EXPECT_EQ(view.Cell(""), 1);
  EXPECT_EQ(view.Cell("south"), std::nullopt);

  DeltaLedger ledger = Ledger();
  const UnseenCharge charge = Must(ChargeUnseenRows(0.2, {0, 2}, 1, 10, ledger, 0.025));
  EXPECT_EQ(charge.observed_share, 0.1);
  EXPECT_NEAR(charge.share.value, 0.44502, 1e-5);  // The tabulated exact limit for 1 in 10.
  EXPECT_NEAR(charge.risk, 0.2 + 0.44502 * 1.8, 1e-4);
  EXPECT_EQ(ledger.spent(), 0.025);
}

TEST(GroupView, CombinedNamesDoNotCollide) {
  using Names = std::vector<std::string_view>;
  EXPECT_NE(GroupView::Combine(Names{"a", "1:b"}), GroupView::Combine(Names{"a1:", "b"}));
}

TEST(ClusterView, FindsClustersAndDissolvesAStrayOne) {
  std::mt19937_64 random(2);
  std::normal_distribution<float> noise(0, 0.1);
  Eigen::Matrix<float, Eigen::Dynamic, 2, Eigen::RowMajor> rows(301, 2);
  for (int row = 0; row < 300; ++row)
    rows.row(row) << 10 * (row % 3) + noise(random), noise(random);
  rows.row(300) << 20, 40;
  const auto view =
      Must(ClusterView::FromState(Must(ClusterView::Fit(rows, {.max_cells = 4})).state()));
  std::set<int> cells;
  for (const double x : {0.0, 10.0, 20.0}) cells.insert(*view.Cell(std::vector{x, 0.0}));
  EXPECT_EQ(view.cells(), 3);
  EXPECT_THAT(cells, ElementsAre(0, 1, 2));
  EXPECT_EQ(view.Cell(std::vector<double>{NAN, 0}), std::nullopt);
  EXPECT_EQ(Must(ClusterView::Fit(Eigen::MatrixXd::Ones(100, 3).eval())).cells(), 1);
}

TEST(Views, RefuseDamagedStates) {
  EXPECT_THAT(ErrorOf(QuantileView::FromState({{2, 1}})), Mentions("rising"));
  EXPECT_THAT(ErrorOf(ClassConfidenceView::FromState({{0, 2}, {{}, {}}})),
              Mentions("group_of_class"));
  EXPECT_THAT(ErrorOf(GroupView::FromState({{{"a", 1}}})), Mentions("from 0"));
  EXPECT_THAT(ErrorOf(ClusterView::FromState({2, {1, 2, 3}})), Mentions("multiple"));
}

}  // namespace
}  // namespace shiftcert::estimators
