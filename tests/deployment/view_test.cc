#include <gmock/gmock.h>

#include <random>
#include <string>
#include <variant>
#include <vector>

#include "traffic.h"

namespace shiftcert::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Rows whose class and group are the same number, drawn by `weights`. Number `bad` is wrong with
// chance `bad_risk`, and the others with 0.02, whatever the confidence.
std::vector<Prediction> Mix(const std::vector<double>& weights, int bad, double bad_risk, int rows,
                            std::mt19937_64& random) {
  std::discrete_distribution<int> kinds(weights.begin(), weights.end());
  std::vector<Prediction> drawn(rows);
  for (Prediction& row : drawn) {
    const int kind = kinds(random);
    row.value = kind;
    row.group = Id(kind);
    row.confidence = 0.5 + random() * 0x1p-65;
    row.label = kind + (random() * 0x1p-64 < (kind == bad ? bad_risk : 0.02));
  }
  return drawn;
}

RiskReport Transfer(const std::vector<Prediction>& reference, const std::vector<Prediction>& window,
                    const DeploymentOptions& options) {
  auto monitor = Must(DeploymentMonitor::Create(reference, options));
  return Judge(monitor, Unlabelled(window)).all;
}

size_t CellsOf(const RiskReport& report) {
  const auto& inputs = report.transferred->inputs();
  const auto cells = std::ranges::find(inputs, "reference_cells", &Input::name);
  return std::get<std::vector<double>>(cells->value).size();
}

std::string AssumptionsOf(const RiskReport& report) {
  std::string text;
  for (const Assumption& assumption : report.transferred->assumptions()) text += assumption.text;
  return text;
}

TEST(View, KeepsTenEqualGroupsApartWhateverTheCells) {
  std::mt19937_64 random(1);
  const auto reference = Mix(std::vector<double>(10, 1), 0, 0.5, 8000, random);
  const auto window = Mix({82, 2, 2, 2, 2, 2, 2, 2, 2, 2}, 0, 0.5, 4000, random);
  for (const int cells : {2, 4, 256}) {
    const RiskReport report =
        Transfer(reference, window, {.limit = 0.1, .view = DeploymentView::kGroup, .cells = cells});
    ASSERT_TRUE(report.transferred);
    EXPECT_EQ(CellsOf(report), 10);
    EXPECT_GT(report.transferred->bound(), 0.82 * 0.5 + 0.18 * 0.02);
    EXPECT_EQ(report.status, WindowStatus::kUnproven);
    EXPECT_THAT(AssumptionsOf(report), Not(HasSubstr("rare")));
  }
}

TEST(View, SeesAMinorityClassGrow) {
  std::mt19937_64 random(2);
  for (const int rows : {800, 8000}) {
    const auto reference = Mix({92, 8}, 1, 0.4, rows, random);
    const RiskReport report = Transfer(reference, Mix({30, 70}, 1, 0.4, 4000, random), {});
    EXPECT_GT(report.transferred->bound(), 0.7 * 0.4 + 0.3 * 0.02);
    EXPECT_EQ(report.unseen_rows, 0);
  }
}

TEST(View, SeesConfidenceFallAmongTenClasses) {
  std::mt19937_64 random(3);
  const auto draw = [&](const Law& law) {
    std::vector<Prediction> rows = Draw(law, 8000, random);
    for (Prediction& row : rows) {
      const bool wrong = row.value != row.label;
      row.value = random() % 10;
      row.label = row.value + wrong;
    }
    return rows;
  };
  const auto reference = draw({});
  const RiskReport report = Transfer(reference, draw({.sharpness = 1}), {});
  EXPECT_EQ(CellsOf(report), 20);
  EXPECT_GT(report.transferred->bound(), Law{.sharpness = 1}.risk());
}

TEST(View, NamesItsPoolAndKeepsItApartFromCommonGroups) {
  std::mt19937_64 random(4);
  const auto reference = Mix({485, 485, 5, 5, 5, 5, 5, 5}, 2, 0.5, 8000, random);
  const auto window = Mix({20, 20, 10, 10, 10, 10, 10, 10}, 2, 0.5, 4000, random);
  const RiskReport report = Transfer(reference, window, {.view = DeploymentView::kGroup});
  EXPECT_EQ(CellsOf(report), 3);
  EXPECT_GT(report.transferred->bound(), 0.1 * 0.5 + 0.9 * 0.02);
  EXPECT_THAT(AssumptionsOf(report), Mentions("pooled", ": '2', '3', '4', '5', '6', '7'."));
}

TEST(View, ChargesAClassTooRareForACellTheWorstLoss) {
  std::mt19937_64 random(5);
  const auto reference = Mix({997, 3}, 1, 0.9, 8000, random);
  const RiskReport grown = Transfer(reference, Mix({60, 40}, 1, 0.9, 4000, random), {});
  EXPECT_GT(grown.transferred->bound(), 0.4 * 0.9 + 0.6 * 0.02);
  EXPECT_THAT(AssumptionsOf(grown), HasSubstr("counted with 0 and charged the worst loss: 1."));
  EXPECT_LT(Transfer(reference, Mix({997, 3}, 1, 0.9, 4000, random), {}).transferred->bound(),
            0.05);
}

TEST(View, GivesNoLineIfSeveralGroupsShareItsOnlyCell) {
  std::mt19937_64 random(6);
  for (const auto& weights : {std::vector<double>(1000, 1), std::vector<double>{997, 3}}) {
    const auto rows = Mix(weights, 0, 0.02, 8000, random);
    const RiskReport report = Transfer(rows, rows, {.view = DeploymentView::kGroup});
    EXPECT_FALSE(report.transferred);
    EXPECT_EQ(report.status, WindowStatus::kInsufficientData);
  }
}

}  // namespace
}  // namespace shiftcert::test
