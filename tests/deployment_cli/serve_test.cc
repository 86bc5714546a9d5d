#include <absl/strings/str_replace.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <fstream>
#include <thread>

#include "logs.h"
#include "support/http.h"
#include "support/prometheus.h"

namespace shiftcert::test {
namespace {

template <class Condition>
bool Eventually(Condition holds) {
  for (int attempt = 0; attempt < 3000 && !holds(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return holds();
}

class Serve : public LogTest {
 protected:
  Words Arguments(const Words& flags) const {
    return Join({"serve", "--reference", reference, "--state", folder.Path("state"), "--port", "0",
                 "--poll-milliseconds", "10"},
                flags);
  }

  // Kills the server before, if there is one.
  void Start(const Words& flags = {}, const Words& launcher = {}) {
    if (server) server->Stop(SIGKILL);
    server.emplace(Join(Join(launcher, {ProgramPath("shiftcert")}), Arguments(flags)));
    AwaitPort();
  }

  void AwaitPort() {
    constexpr std::string_view kReady = "listening on 127.0.0.1:";
    if (!Eventually([&] { return server->err().find(kReady) != std::string::npos; })) {
      throw std::runtime_error(server->err());
    }
    port = std::stoi(server->err().substr(server->err().find(kReady) + kReady.size()));
  }

  Words Auditing(const char* rate) const {
    Shiftcert({"audit", "--plan", folder.Path("plan"), "--rate", rate, "--seed", "1"});
    return {"--audit", folder.Path("plan")};
  }

  Reply Post(const std::string& what, const std::string& body = "",
             const Fields& headers = {}) const {
    // What curl sends unless told otherwise.
    return HttpPost(port, "/v1/" + what, body, "application/x-www-form-urlencoded", headers);
  }

  double Metric(const std::string& series) const {
    const std::string text = HttpGet(port, "/metrics").body;
    const size_t at = text.find("\n" + series + " ");
    return at == std::string::npos ? -1 : std::stod(text.substr(at + series.size() + 2));
  }
  bool Reaches(double rows) const {
    return Eventually([&] { return Metric("shiftcert_rows_total") == rows; });
  }

  void Append(const char* name, const std::string& text) const {
    std::ofstream(folder.Path(name), std::ios::app) << text;
  }

  std::optional<Process> server;
  int port = 0;
};

TEST_F(Serve, TakesPredictionsAndLabelsAndAgreesWithCertify) {
  const Words audit = Auditing("0.2");
  Start(audit);
  EXPECT_EQ(HttpGet(port, "/healthz").status, 200);
  const Json answer = Json::parse(Post("predictions", kHeader + Rows(0, 1000, "w", false)).body);
  EXPECT_EQ(answer["accepted"], 1000);
  EXPECT_EQ(HttpGet(port, "/v1/certificate").status, 404);
  EXPECT_EQ(Post("close").status, 200);
  std::string labels;
  for (const Json& request : JsonLines(HttpGet(port, "/v1/audit").body)) {
    const int id = std::stoi(request["id"].get<std::string>());
    labels += Json{{"id", id}, {"label", LabelOf(id) == 1}}.dump() + "\n";
  }
  EXPECT_EQ(Json::parse(Post("labels", labels).body)["accepted"], answer["drawn"].size());
  const Outcome batch = Command("certify", kHeader + Rows(0, 1000, "w", false),
                                Join(audit, {"--labels", folder.Write("labels", labels)}));
  EXPECT_TRUE(HttpGet(port, "/v1/certificate").body == batch.out);
  EXPECT_TRUE(HttpGet(port, "/v1/windows").body == batch.out);
  EXPECT_THAT(Post("predictions", kHeader + Rows(5000, 1, "w")).body,
              Mentions("row 2", "has closed"));
  EXPECT_THAT(Shiftcert(Arguments(audit)).err, Mentions("another server"));
  EXPECT_EQ(server->Stop().status, 0);
}

TEST_F(Serve, CountsNothingOfABadRequest) {
  Start({"--max-body-bytes", "5000", "--window-time", "1h"});
  const Reply bad = Post("predictions", "score,time\n0.5,2024-01-01\n7,2024-01-01\n");
  EXPECT_EQ(bad.status, 400);
  EXPECT_THAT(bad.body, Mentions("row 3", "score"));
  EXPECT_THAT(Post("predictions", "score,time\n0.5,2999-01-01\n").body, Mentions("future"));
  EXPECT_EQ(Post("predictions", std::string(5001, 'x')).status, 413);
  EXPECT_EQ(Post("predictions").status, 400);
  EXPECT_EQ(Post("nothing").status, 404);
  EXPECT_EQ(Post("close", "", {{"Origin", "http://localhost"}}).status, 403);
  EXPECT_EQ(Metric("shiftcert_rows_total"), 0);
  EXPECT_EQ(Metric("shiftcert_refused_bodies_total"), 3);
}

TEST_F(Serve, AKeyThatComesWithOtherRowsIsNoDuplicate) {
  Start();
  const Fields key{{"Idempotency-Key", "batch-1"}};
  EXPECT_EQ(Post("predictions", kHeader + Rows(0, 10, "w"), key).status, 200);
  Start();
  EXPECT_EQ(Post("predictions", kHeader + Rows(10, 10, "w"), key).status, 422);
  EXPECT_THAT(Post("predictions", kHeader + Rows(0, 10, "w"), key).body, Mentions("duplicate"));
}

TEST_F(Serve, NeedsATokenBeyondLoopbackAndThenChecksIt) {
  // The reference is absent too, so that nothing could listen even if this check failed.
  const Outcome open = Shiftcert({"serve", "--reference", folder.Path("absent"), "--state",
                                  folder.Path("state"), "--host", "0.0.0.0"});
  EXPECT_EQ(open.status, 2);
  EXPECT_THAT(open.err, Mentions("needs a token"));
  Start({"--token-file", folder.Write("token", "sixteen-or-more-letters\n")});
  EXPECT_EQ(HttpGet(port, "/healthz").status, 200);
  EXPECT_EQ(HttpGet(port, "/metrics").status, 401);
  EXPECT_EQ(Post("close", "", {{"Authorization", "Bearer sixteen-or-more-letter"}}).status, 401);
  EXPECT_EQ(Post("close", "", {{"Authorization", "Bearer sixteen-or-more-letters"}}).status, 200);
}

TEST_F(Serve, KillsLoseNothingAcknowledgedAndRetriesCountOnce) {
  std::atomic<int> acknowledged = 0;
  const auto send = [&](int batch) {
    return Post("predictions", kHeader + Rows(10 * batch, 10, "w"),
                {{"Idempotency-Key", absl::StrCat(batch)}});
  };
  for (int life = 1; life <= 4; ++life) {
    Start();
    EXPECT_GE(Metric("shiftcert_rows_total"), 10 * acknowledged);
    const int goal = acknowledged + 3;
    std::jthread sender([&] {
      while (send(acknowledged).status == 200) ++acknowledged;
    });
    EXPECT_TRUE(Eventually([&] { return acknowledged >= goal; }));
    server->Stop(SIGKILL);
    server.reset();
  }
  Start();
  EXPECT_EQ(send(acknowledged).status, 200);
  EXPECT_THAT(send(acknowledged - 1).body, Mentions("duplicate"));
  EXPECT_EQ(Metric("shiftcert_rows_total"), 10 * (acknowledged + 1));
}

TEST_F(Serve, AFullDiskUndoesTheRequest) {
  const Words audit = Auditing("1");
  Start(audit, {"sh", "-c", "ulimit -f 16; exec \"$@\"", "sh"});
  EXPECT_EQ(Post("predictions", kHeader + Rows(0, 10, "w")).status, 200);
  const std::string large = kHeader + Rows(10, 1000, "w");
  EXPECT_EQ(Post("predictions", large, {{"Idempotency-Key", "k"}}).status, 507);
  EXPECT_EQ(Metric("shiftcert_rows_total"), 10);
  Start(audit);
  EXPECT_EQ(Json::parse(Post("predictions", large, {{"Idempotency-Key", "k"}}).body)["accepted"],
            1000);
  EXPECT_EQ(Metric("shiftcert_rows_total"), 1010);
}

TEST_F(Serve, FollowsFilesAcrossHalfLinesKillsAndRotation) {
  const Words flags = Join(
      Auditing("1"), {"--follow", folder.Path("log"), "--follow-labels", folder.Path("labels")});
  Start(flags);
  EXPECT_TRUE(Eventually([&] { return HttpGet(port, "/healthz").status == 503; }));
  Append("labels", "");
  Append("log", kHeader + Rows(0, 50, "w", false) + "50,w,0.");
  EXPECT_TRUE(Reaches(50));
  Start(flags);
  Append("log", "25,0,,north\n51,w,nonsense,0,,north\n" + Rows(52, 9, "w", false));
  EXPECT_TRUE(Reaches(60));
  EXPECT_EQ(Metric("shiftcert_unreadable_lines_total"), 1);
  EXPECT_THAT(server->err(), Mentions("row 53", "nonsense"));
  Append("log", Rows(100, 5, "w", false) + "105,w,0.");
  std::filesystem::rename(folder.Path("log"), folder.Path("log.1"));
  Append("log", "{\"id\":200,\"window\":\"w\",\"score\":0.9}\n");
  Append("labels", "id,label\n200,1\n0,1\n");
  EXPECT_TRUE(Reaches(66));
  EXPECT_EQ(Metric("shiftcert_unreadable_lines_total"), 2);
  EXPECT_TRUE(Eventually([&] { return JsonLines(HttpGet(port, "/v1/audit").body).size() == 64; }));
  EXPECT_EQ(Metric("shiftcert_refused_rows_total{reason=\"repeated\"}"), 0);
  EXPECT_EQ(HttpGet(port, "/healthz").status, 200);
}

TEST_F(Serve, SaysThatAFollowedFileHasNoLineFeeds) {
  Append("log", "window,score\rw,0.9\r");
  Start({"--follow", folder.Path("log")});
  EXPECT_TRUE(Eventually([&] { return HttpGet(port, "/healthz").status == 503; }));
  EXPECT_THAT(server->err(), Mentions("line feed"));
}

TEST_F(Serve, ChargesUnreadableLinesToTheirWindows) {
  // One line of a has no usable score. The torn line could belong to b or to c.
  Append("log", kHeader + Rows(0, 100, "a") + "100,a,nan,0,0,north\n" + Rows(200, 100, "b") +
                    "torn\n" + Rows(400, 100, "c") + Rows(600, 100, "d"));
  Start({"--follow", folder.Path("log")});
  ASSERT_TRUE(Reaches(400));
  Post("close");
  const std::vector<Json> windows = JsonLines(HttpGet(port, "/v1/windows").body);
  ASSERT_EQ(windows.size(), 4);
  for (const Json& window : windows) {
    EXPECT_NEAR(window["audited"]["bound"].get<double>(),
                window["window"] == "d" ? 0.2 : 21.0 / 101, 1e-12);
  }
  const Outcome verified =
      Shiftcert({"verify", folder.Write("windows", HttpGet(port, "/v1/windows").body)});
  EXPECT_EQ(verified.status, 0) << verified.out << verified.err;
}

TEST_F(Serve, ChargesTornJsonAndLosesNoLineBetweenStrayQuotes) {
  Append("json", "{\"score\":0.9,\"label\":1}\nore:0.9}\n");
  Append("csv", "score,label,note\n0.9,1,\"a\n0.9,0,b\n0.9,1,c\"\n");
  Start({"--follow", folder.Path("json"), "--follow", folder.Path("csv"), "--window-rows", "3"});
  ASSERT_TRUE(Reaches(3));
  // One error among three rows, and two lost ones.
  EXPECT_NEAR(Json::parse(HttpGet(port, "/v1/certificate").body)["audited"]["bound"].get<double>(),
              0.6, 1e-12);
}

TEST_F(Serve, ClosesWindowsByTheClock) {
  Start({"--window-time", "100ms", "--grace", "0s", "--arrival-time"});
  EXPECT_EQ(Post("predictions", "score\n0.9\n").status, 200);
  EXPECT_TRUE(Eventually([&] { return Metric("shiftcert_windows_total") == 1; }));
}

// The state comes from two merged replicas, always wrong in the south, and a server that went on
// from there. It has forgotten windows w1 to w4, and holds "slipped", "late" and the open "open".
TEST_F(Serve, ResumesAStateAndAPlanOfTheFirstRelease) {
  std::filesystem::copy(SourcePath("tests/data/monitor_state_1.bin"), folder.Path("state"));
  Start({"--audit", SourcePath("tests/data/audit_plan_1.bin"), "--limit", "0.3", "--segment-column",
         "region", "--keep-windows", "3", "--residual", "0.001"});
  EXPECT_EQ(Metric("shiftcert_rows_total"), 1828);
  EXPECT_EQ(Metric("shiftcert_windows_total"), 7);  // A merge counts w1 once for each replica.
  EXPECT_EQ(Metric("shiftcert_refused_rows_total{reason=\"repeated\"}"), 13);
  EXPECT_EQ(Metric("shiftcert_unreadable_lines_total"), 1);
  EXPECT_EQ(Metric("shiftcert_unrequested_labels_total"), 1);
  EXPECT_EQ(Metric("shiftcert_transferred_refuted{segment=\"south\"}"), 1);
  EXPECT_EQ(Metric("shiftcert_transferred_refuted{segment=\"north\"}"), 0);
  EXPECT_EQ(Metric("shiftcert_harm_alarm{segment=\"south\"}"), 1);
  EXPECT_THAT(Post("predictions", kHeader + Rows(5500, 1, "slipped", false),
                   {{"Idempotency-Key", "batch-1"}})
                  .body,
              Mentions("duplicate"));
  EXPECT_THAT(Post("predictions", kHeader + Rows(0, 1, "w1")).body, Mentions("has closed"));

  std::vector<Json> windows = JsonLines(HttpGet(port, "/v1/windows").body);
  ASSERT_EQ(windows.size(), 3);
  EXPECT_EQ(windows[1]["window"], "slipped");
  EXPECT_EQ(windows[1]["status"], "vacuous");
  EXPECT_THAT(windows[1]["audited"].dump(), Mentions("repeated_ids"));
  EXPECT_EQ(windows[1]["segments"][1]["drawn"], 18);
  EXPECT_NEAR(windows[2]["transferred"]["bound"].get<double>(), 0.55, 0.01);
  EXPECT_NEAR(windows[1]["forecast"]["bound"].get<double>(), 0.57, 0.01);

  const Outcome verified = Shiftcert({"verify", "-"}, HttpGet(port, "/v1/windows").body);
  EXPECT_EQ(verified.status, 0) << verified.out << verified.err;

  // The stored key finds the drawn rows again.
  std::string labels = "id,window,label\n";
  std::string id;
  for (const Json& request : JsonLines(HttpGet(port, "/v1/audit").body)) {
    if (request["window"] != "late") continue;
    id = request["id"];
    absl::StrAppend(&labels, id, ",late,", std::stoi(id) % 2, "\n");
  }
  EXPECT_THAT(Post("labels", "id,label\n" + id + ",1\n").body, Mentions("ids recur"));
  EXPECT_EQ(Json::parse(Post("labels", labels).body)["unrequested"], 0);
  Post("predictions", kHeader + Rows(1, 4, "next"));
  Post("close");
  windows = JsonLines(HttpGet(port, "/v1/windows").body);
  // A sample of 40 misses 6 errors in 100 with chance 0.042, and 7 with 0.024. Two rows came late.
  EXPECT_NEAR(windows.at(0)["audited"]["bound"].get<double>(), (6 + 2) / 102.0, 1e-12);
  // Four correct rows, and the torn line that was still to be charged.
  EXPECT_NEAR(windows.at(2)["audited"]["bound"].get<double>(), 0.2, 1e-12);
}

using InferenceServer = Serve;

TEST_F(InferenceServer, AuditsItselfAndSurvivesARestart) {
  const auto launch = [&] {
    server.emplace(Words{ProgramPath("inference_server"), folder.Path("state"), "0"});
    AwaitPort();
  };
  const auto send = [&](const std::string& path, const std::string& form) {
    return HttpPost(port, path, form, "application/x-www-form-urlencoded").body;
  };
  launch();
  // The world has changed: every answer is wrong, and only the audit can tell.
  for (int id = 0; id < 200; ++id) {
    const std::string answer =
        send("/predict", absl::StrCat("id=", id, "&x=", std::sin(id), "&y=", std::cos(3 * id)));
    if (answer.ends_with("drawn\n")) {
      EXPECT_EQ(send("/label", absl::StrCat("id=", id, "&label=", answer[0] == '0')), "OK\n");
    }
  }
  EXPECT_EQ(server->Stop().status, 0);
  launch();
  EXPECT_EQ(Metric("shiftcert_rows_total"), 200);
  EXPECT_EQ(Metric("shiftcert_harm_alarm"), 1);
}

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
