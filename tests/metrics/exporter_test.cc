#include "shiftcert/metrics/exporter.h"

#include <array>
#include <atomic>
#include <cmath>
#include <limits>

#include "shiftcert/core/internal/certificate_builder.h"
#include "shiftcert/core/quantities.h"
#include "support/http.h"
#include "support/prometheus.h"
#include "support/status.h"

namespace shiftcert::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const Claim kClaim{.route = "holdout", .loss = {0, 4}};

Snapshot WithShift(const KlTrainDeploy& shift) {
  Snapshot snapshot;
  snapshot.Add(Must(internal::CertificateBuilder(kClaim).Use(shift).RaiseTo("shift", 0.5).Build()));
  return snapshot;
}

TEST(Metrics, APendingBoundReadsAsTheLossCeiling) {
  Snapshot snapshot;
  snapshot.AddPending(kClaim);
  EXPECT_THAT(RenderMetrics(snapshot),
              HasSubstr(R"(shiftcert_risk_upper_bound{basis="holdout",grade="certified",)"
                        R"(scope="high_probability"} 4)"));
}

TEST(Metrics, AnEstimateIsNeverNamedABound) {
  EXPECT_THAT(RenderMetrics(WithShift(KlTrainDeploy::Declared(0.1, "by design"))),
              Mentions("shiftcert_risk_upper_bound{", "conditional"));
  const std::string estimate = RenderMetrics(WithShift(KlTrainDeploy::Estimated(0.1, "kNN")));
  EXPECT_THAT(estimate, HasSubstr("shiftcert_risk_estimate{"));
  EXPECT_THAT(estimate, Not(HasSubstr("upper_bound")));
}

TEST(Metrics, SeriesAreCappedAndDropsCounted) {
  Snapshot snapshot;
  for (int user = 0; user < 1007; ++user)
    snapshot.AddPending(kClaim, {{"segment", std::to_string(user)}});
  EXPECT_THAT(RenderMetrics(snapshot), HasSubstr("shiftcert_dropped_series 7\n"));
}

TEST(Metrics, UsersTextStaysText) {
  Snapshot snapshot;
  snapshot.AddPending(kClaim, {{"1 odd name", "é\"} 0\nfake 1\\\xff\xed\xa0\x80"}});
  const std::string text = RenderMetrics(snapshot);
  EXPECT_THAT(text, HasSubstr(R"(_1_odd_name="é\"} 0\nfake 1\\\\xff\\xed\\xa0\\x80")"));
  if (!IsOnPath("promtool")) GTEST_SKIP() << "promtool is missing";
  EXPECT_EQ(PromtoolComplaints(text), "");
}

TEST(Metrics, HelpReservedNamesAndOddValuesLeaveTheScrapeReadable) {
  const double infinity = std::numeric_limits<double>::infinity();
  const std::string help = "C:\\dir\nfake 1\xff";
  const std::string text = RenderMetrics({{{"odd", help, {}, infinity},
                                           {"odd", help, {{"segment", ""}}, 2},
                                           {"odd", help, {{"__name__", "x"}}, std::nan("")}}});
  EXPECT_THAT(text, Mentions(R"(# HELP odd C:\\dir\nfake 1\\xff)", "\nodd +Inf\n",
                             "\nodd{_name__=\"x\"} Na", "shiftcert_dropped_series 1\n"));
  if (!IsOnPath("promtool")) GTEST_SKIP() << "promtool is missing";
  EXPECT_EQ(PromtoolComplaints(text), "");
}

TEST(Metrics, TheTextfileHoldsTheSnapshot) {
  const ScratchFolder folder;
  Must(WriteMetricsFile(folder.Path("job.prom"), WithShift(KlTrainDeploy::Declared(0, "none"))));
  EXPECT_THAT(Contents(folder.Path("job.prom")),
              HasSubstr(R"(shiftcert_certificate_term{basis="holdout",term="shift"} 0.5)"));
}

TEST(MetricsServer, EachScrapeReadsOneSnapshot) {
  std::atomic<int> reads = 0;
  const auto source = [&reads] {
    const double read = ++reads;
    return Snapshot{{{"first", "A.", {}, read}, {"second", "B.", {}, read}}};
  };
  const MetricsServer server = Must(MetricsServer::Start(source, {.port = 0}));
  EXPECT_THAT(HttpGet(server.port(), "/metrics").body, Mentions("first 1\n", "second 1\n"));
  EXPECT_THAT(HttpGet(server.port(), "/metrics").body, Mentions("first 2\n", "second 2\n"));
}

TEST(MetricsServer, GivesTheSourceAnOrdinaryStack) {
  const auto source = [] {
    std::array<volatile char, 1 << 19> deep;
    for (volatile char& byte : deep) byte = 1;
    return Snapshot{{{"deep", "A.", {}, static_cast<double>(deep[0])}}};
  };
  const MetricsServer server = Must(MetricsServer::Start(source, {.port = 0}));
  EXPECT_THAT(HttpGet(server.port(), "/metrics").body, Mentions("deep 1\n"));
}

TEST(MetricsServer, APortInUseIsNamedAndTheFirstServerGoesOn) {
  const auto source = [] { return Snapshot{}; };
  const MetricsServer first = Must(MetricsServer::Start(source, {.port = 0}));
  EXPECT_THAT(ErrorOf(MetricsServer::Start(source, {.port = first.port()})),
              Mentions("127.0.0.1:" + std::to_string(first.port()), "already in use"));
  EXPECT_EQ(HttpGet(first.port(), "/metrics").status, 200);
}

TEST(MetricsServer, RefusesABadAddress) {
  EXPECT_THAT(ErrorOf(MetricsServer::Start([] { return Snapshot{}; }, {"here,there", 70000})),
              Mentions("here,there", "70000"));
}

TEST(MetricsServer, SurvivesASourceThatThrows) {
  const auto source = []() -> Snapshot { throw std::runtime_error("broken"); };
  const MetricsServer server = Must(MetricsServer::Start(source, {.port = 0}));
  EXPECT_THAT(HttpGet(server.port(), "/metrics").body, Not(HasSubstr("shiftcert")));
}

}  // namespace
}  // namespace shiftcert::test
