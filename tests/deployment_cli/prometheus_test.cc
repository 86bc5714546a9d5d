#include "support/prometheus.h"

#include <absl/strings/str_replace.h>

#include "serve.h"

namespace shiftcert::test {
namespace {

TEST(AlertRules, PassTheirTests) {
  const Outcome outcome =
      RunProgram({"promtool", "test", "rules", SourcePath("tests/deployment_cli/alerts_test.yml")});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_F(Serve, PrometheusAnswersEveryDashboardQueryAndPagesOnHarm) {
  Start(Join(Auditing("0.5"), {"--limit", "0.1", "--segment-column", "region"}));
  Post("predictions", kHeader + Rows(0, 1000, "w"));
  Post("close");
  EXPECT_EQ(PromtoolComplaints(HttpGet(port, "/metrics").body), "");
  const Prometheus prometheus(port, SourcePath("metrics/prometheus/alerts.yml"));
  EXPECT_EQ(prometheus.AwaitValue(R"(ALERTS{alertname="ShiftcertHarm",segment=""})"), 1);
  EXPECT_EQ(prometheus.AwaitValue(R"(shiftcert_risk_upper_bound{basis="audited",segment=""})"),
            0.2);
  prometheus.AwaitValue("rate(shiftcert_rows_total[5m])");
  const Json dashboard = Json::parse(Contents(SourcePath("metrics/grafana/dashboard.json")));
  int queries = 0;
  for (const Json& panel : dashboard.at("panels")) {
    for (const Json& target : panel.at("targets")) {
      const std::string query =
          absl::StrReplaceAll(target.at("expr").get<std::string>(), {{"$instance", ".*"}});
      EXPECT_FALSE(prometheus.Query(query).empty()) << query;
      ++queries;
    }
  }
  EXPECT_GT(queries, 10);
}

}  // namespace
}  // namespace shiftcert::test
