#include <gmock/gmock.h>

#include "deployment/exceedance.h"
#include "traffic.h"

namespace shiftcert::test {
namespace {

TEST(ExceedanceTest, KeepsOneBudgetOverALongLifeAtTheThreshold) {
  constexpr int kLives = 400;
  std::mt19937_64 random(1);
  const auto false_alarms = [&](double threshold) {
    int count = 0;
    for (int life = 0; life < kLives; ++life) {
      deployment::ExceedanceTest test;
      for (int window = 0; window < 500 && !test.Rejects(0.05); ++window) {
        const uint64_t first = random();
        test.Add(window, 64, std::popcount(first & random()), threshold, 0.05);
      }
      count += test.Rejects(0.05);
    }
    return count;
  };
  EXPECT_LE(false_alarms(0.25), MostFailures(kLives, 0.05));
  EXPECT_GT(false_alarms(0.23), 0.95 * kLives);
}

TEST(HarmAlarm, AMillionRowsOfHarmlessDriftPageNobody) {
  std::mt19937_64 random(2);
  DeploymentOptions options = Auditing(0.05, 2);
  options.limit = 0.25;
  options.windows = {.seconds = 60, .grace_seconds = 0, .kept = 3};
  auto monitor = Must(DeploymentMonitor::Create(Draw({}, 5000, random), options));
  const auto minute = [&](int number, const Law& law) {
    std::vector<Prediction> rows = Draw(law, 1000, random);
    for (Prediction& row : rows) row.time = 60 * number;
    Feed(monitor, rows);
    monitor.AdvanceTo(60 * (number + 1));
    return ValueOf(monitor.Metrics(), "shiftcert_harm_alarm") == 1;
  };
  int now = 0;
  for (; now < 1000; ++now)
    ASSERT_FALSE(minute(now, {.sharpness = 3 + 1.8 * std::sin(now / 50.0)}));
  // Real harm still shows soon, and the alarm clears soon after it ends.
  while (now < 1020 && !minute(now, {.decay = 0.275})) ++now;
  EXPECT_LT(now, 1015);
  for (++now; now < 1040 && minute(now, {});) ++now;
  EXPECT_LT(now, 1020);
}

TEST(HarmAlarm, LostLabelsRaiseNoAlarmAndMetricsWaitForThem) {
  std::mt19937_64 random(3);
  DeploymentOptions options = Auditing(0.5, 3);
  options.limit = 0.25;
  auto monitor = Must(DeploymentMonitor::Create({}, options));
  Judge(monitor, Draw({}, 1000, random, "labelled"));
  for (int window = 0; window < 3; ++window) {
    EXPECT_EQ(Must(monitor.Latest())->window, "labelled");
    EXPECT_FALSE(Judge(monitor, Unlabelled(Draw({}, 1000, random, Id(window)))).all.harm_alarm);
  }
  const WindowReport latest = *Must(monitor.Latest());
  EXPECT_EQ(latest.window, "0");
  EXPECT_EQ(latest.all.status, WindowStatus::kVacuous);
}

TEST(HarmAlarm, ClearsOnRecoveryAndNotWhenLabelsStop) {
  for (const double rate : {0.0, 0.2}) {
    std::mt19937_64 random(6);
    auto monitor = Must(DeploymentMonitor::Create(
        {}, {.limit = 0.25, .windows = {.kept = 3}, .audit = {.rate = rate, .key = {1, 1}}}));
    ASSERT_TRUE(Judge(monitor, Draw({.decay = 0.4}, 1000, random, "harm")).all.harm_alarm);
    for (int window = 0; window < 6; ++window) {
      Judge(monitor, Unlabelled(Draw({.decay = 0.4}, 1000, random, Id(window))));
      EXPECT_EQ(ValueOf(monitor.Metrics(), "shiftcert_harm_alarm"), 1);
    }
    Judge(monitor, Draw({}, 3000, random, "better"));
    EXPECT_FALSE(Judge(monitor, Draw({}, 3000, random, "well")).all.harm_alarm);
  }
}

TEST(Withdrawal, FollowsDecayThatNoScoreShowsAndNothingElse) {
  std::mt19937_64 random(4);
  int needless = 0;
  int timely = 0;
  for (int life = 0; life < 40; ++life) {
    auto monitor = Must(DeploymentMonitor::Create(Draw({}, 4000, random), Auditing(0.05, life)));
    for (int window = 0; window < 10; ++window) Feed(monitor, Draw({}, 1000, random, Id(window)));
    for (int window = 10; window < 14; ++window) {
      Feed(monitor, Draw({.decay = 0.26}, 1000, random, Id(window)));
    }
    monitor.CloseWindows();
    const std::vector<WindowReport> reports = Reports(monitor);
    needless += reports[9].all.refuted;
    timely += reports[13].all.refuted && !reports[13].all.transferred;
  }
  EXPECT_LE(needless, MostFailures(40, 0.05));
  EXPECT_GE(timely, 36);
}

TEST(Withdrawal, OneWindowsContradictionCostsThatWindowOnly) {
  std::mt19937_64 random(5);
  auto monitor = Must(DeploymentMonitor::Create(Draw({}, 4000, random), {}));
  const double bound =
      Judge(monitor, Unlabelled(Draw({}, 400, random, "a"))).all.transferred->bound();
  // A little above the bound is noise; three standard errors is a contradiction, but no proof.
  for (const double errors_above : {0.5, 3.0}) {
    std::mt19937_64 again(5);
    Draw({}, 4000, again);
    std::vector<Prediction> rows = Draw({}, 400, again, errors_above < 1 ? "b" : "c");
    const double errors = 400 * bound + errors_above * std::sqrt(400 * bound * (1 - bound));
    for (int i = 0; i < 400; ++i) rows[i].label = i < errors ? 1 - rows[i].value : rows[i].value;
    EXPECT_EQ(Judge(monitor, rows).all.withdrawn, errors_above > 1);
  }
  EXPECT_TRUE(Judge(monitor, Draw({}, 400, random, "d")).all.transferred);
}

}  // namespace
}  // namespace shiftcert::test
