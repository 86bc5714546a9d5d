#include "serve.h"

namespace shiftcert::test {
namespace {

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

TEST_F(Serve, KeepsLabelsUntilTheirPredictionsCanBeRead) {
  Append("labels", "id,label\n0,0\n1,1\n");
  Start(Join(Auditing("1"),
             {"--follow", folder.Path("log"), "--follow-labels", folder.Path("labels")}));
  EXPECT_TRUE(Eventually([&] { return HttpGet(port, "/healthz").status == 503; }));
  Append("log", kHeader + Rows(0, 3, "w", false));
  EXPECT_TRUE(Reaches(3));
  EXPECT_TRUE(Eventually([&] { return JsonLines(HttpGet(port, "/v1/audit").body).size() == 1; }));
}

}  // namespace
}  // namespace shiftcert::test
