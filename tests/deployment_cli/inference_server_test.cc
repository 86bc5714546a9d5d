#include <cmath>

#include "serve.h"

namespace shiftcert::test {
namespace {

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

}  // namespace
}  // namespace shiftcert::test
