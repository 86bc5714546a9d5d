#include "validity/frame/scenario.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace shiftcert::validity {
namespace {

using Json = nlohmann::ordered_json;

Json JsonOf(const Scenario& scenario, const Aim& aim, const Verdict& verdict) {
  Json planted = Json::object();
  for (const auto& [fault, finding] : verdict.planted) {
    planted[std::string(Name(fault))] = {{"violations", finding.violations},
                                         {"caught", finding.rejects()},
                                         {"required", std::ranges::count(aim.catches, fault) > 0}};
  }
  return {{"scenario", scenario.name},
          {"route", aim.route},
          {"delta", verdict.delta},
          {"in_expectation", verdict.in_expectation},
          {"trials", verdict.trials},
          {"refused", verdict.refused},
          {"vacuous", verdict.vacuous},
          {"violations", verdict.found.violations},
          {"p_value", verdict.found.p_value},
          {"over_delta", verdict.found.rejects()},
          {"mean_slack", verdict.mean_slack},
          {"slack_needed", std::min(verdict.slack_needed, 1e9)},
          {"planted", planted},
          {"complaints", Complaints(aim, verdict)}};
}

void List(const Scenarios& scenarios) {
  for (const Scenario& scenario : scenarios) {
    for (const Aim& aim : scenario.aims) {
      std::cout << Json{{"scenario", scenario.name},
                        {"route", aim.route},
                        {"level", kLevel},
                        {"most_judgements", kMostJudgements}}
                << '\n';
    }
  }
}

bool Passes(const Scenario& scenario, bool quick) {
  const auto verdicts = Run(scenario, quick ? scenario.quick_trials : scenario.long_trials);
  bool passes = true;
  for (const Aim& aim : scenario.aims) {
    const Verdict& verdict = verdicts.at(aim.route);
    std::cout << JsonOf(scenario, aim, verdict) << '\n' << std::flush;
    for (const std::string& complaint : Complaints(aim, verdict)) {
      std::cerr << "FAILED " << aim.route << " in '" << scenario.name << "': " << complaint << '\n';
      passes = false;
    }
  }
  return passes;
}

Scenarios Named(const Scenarios& all, const std::vector<std::string>& names) {
  if (names.empty()) return all;
  Scenarios named;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &Scenario::name);
    if (found == all.end()) throw std::runtime_error("no scenario is called '" + name + "'");
    named.push_back(*found);
  }
  return named;
}

}  // namespace

std::map<std::string, Verdict> Run(const Scenario& scenario, int64_t trials) {
  Trial trial{Random(scenario.name)};
  for (const Aim& aim : scenario.aims) trial.tallies.emplace(aim.route, Tally(aim.delta));
  const std::function<void(Trial&)> run = scenario.run;  // With its state as it was at first.
  for (int64_t number = 0; number < trials; ++number) {
    try {
      run(trial);
    } catch (const std::exception& error) {
      throw std::runtime_error(
          absl::StrCat("trial ", number, " of '", scenario.name, "': ", error.what()));
    }
    for (auto& [route, tally] : trial.tallies) tally.EndTrial();
  }
  std::map<std::string, Verdict> verdicts;
  for (const auto& [route, tally] : trial.tallies) verdicts[route] = tally.Judge();
  return verdicts;
}

std::vector<std::string> Complaints(const Aim& aim, const Verdict& verdict) {
  std::vector<std::string> complaints;
  if (verdict.found.rejects()) {
    complaints.push_back(
        verdict.in_expectation
            ? absl::StrCat("the mean gap is ", verdict.slack_needed, " times the bound")
            : absl::StrCat(verdict.found.violations, " violations in ", verdict.trials,
                           " trials at a delta of ", verdict.delta));
  }
  if (verdict.toothless) complaints.emplace_back("too many trials were refused or vacuous");
  for (const Fault fault : aim.catches) {
    const auto planted = verdict.planted.find(fault);
    if (planted != verdict.planted.end() && planted->second.rejects()) continue;
    complaints.push_back(absl::StrCat("missed the planted fault ", std::string(Name(fault))));
  }
  return complaints;
}

int Main(int argc, char** argv, const std::function<Scenarios()>& scenarios) noexcept {
  try {
    const std::string form = argc > 1 ? argv[1] : "";
    if (form == "--list") {
      List(scenarios());
      return 0;
    }
    if (form != "--quick" && form != "--long") {
      throw std::runtime_error("give --list, or --quick or --long and any scenarios' names");
    }
    // Each saved state is flushed to its disk, which would take most of the time.
    if (::access("/dev/shm", W_OK) == 0) ::setenv("TMPDIR", "/dev/shm", /*replace=*/0);
    bool passes = true;
    for (const Scenario& scenario : Named(scenarios(), {argv + 2, argv + argc})) {
      passes = Passes(scenario, form == "--quick") && passes;
    }
    return passes ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}

}  // namespace shiftcert::validity
