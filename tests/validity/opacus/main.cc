#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "support/files.h"
#include "support/process.h"
#include "validity/frame/scenario.h"

// The Python package's hook on Opacus. trials.py trains, and this program judges.
namespace shiftcert::validity {
namespace {

using Json = nlohmann::json;

// Importing PyTorch costs as much as hundreds of trials.
constexpr int kTrialsPerProcess = 250;
constexpr double kLeastGap = -0.5;

std::deque<Json> Train(const std::string& way, Random& random) {
  const test::Outcome outcome =
      test::RunProgram({"env", std::string("PYTHONPATH=") + SHIFTCERT_PYTHON_PATH, SHIFTCERT_PYTHON,
                        test::SourcePath("tests/validity/opacus/trials.py"), way,
                        absl::StrCat(kTrialsPerProcess), absl::StrCat(random.Bits())});
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  std::deque<Json> results;
  for (const auto line : absl::StrSplit(outcome.out, '\n', absl::SkipEmpty())) {
    results.push_back(Json::parse(line));
  }
  return results;
}

Scenario ScenarioOf(const std::string& name, const std::string& way) {
  return {"Opacus: " + name,
          {{"theorem5", {Fault::kHalvedSlack}, 0}},
          [way, results = std::deque<Json>()](Trial& trial) mutable {
            if (results.empty()) results = Train(way, trial.random);
            const Json& result = results.at(0);
            if (result.at("grade") != "estimate") {
              trial["theorem5"].Expected(result.at("bound").get<double>(), result.at("gap"),
                                         kLeastGap);
            }
            results.pop_front();
          },
          /*quick_trials=*/kTrialsPerProcess,
          /*long_trials=*/1000};
}

Scenarios OpacusScenarios() {
  return {ScenarioOf("Poisson batches", "poisson"),
          ScenarioOf("a shuffled batch in two passes", "in_passes"),
          ScenarioOf("a restart", "restarted"),
          ScenarioOf("the accountant's history alone", "unwatched")};
}

}  // namespace
}  // namespace shiftcert::validity

int main(int argc, char** argv) {
  return shiftcert::validity::Main(argc, argv, shiftcert::validity::OpacusScenarios);
}
