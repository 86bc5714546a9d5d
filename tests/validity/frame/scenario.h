#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "shiftcert/core/delta_ledger.h"
#include "support/status.h"
#include "validity/frame/random.h"
#include "validity/frame/tally.h"

namespace shiftcert::validity {

using test::Must;

inline constexpr double kDelta = 0.05;

// A guarantee that a scenario tries to break.
struct Aim {
  // A certificate's route, or a name for another guarantee, such as "audited_lower".
  std::string route;
  // The faults that this scenario must catch, in the quick form too.
  std::vector<Fault> catches;
  double delta = kDelta;
};

struct Trial {
  Tally& operator[](const std::string& route) { return tallies.at(route); }
  bool AimsAt(const std::string& route) const { return tallies.contains(route); }

  Random random;
  std::map<std::string, Tally> tallies;
};

// A population whose risk is known, and one way to use the library on it.
struct Scenario {
  std::string name;  // Also the seed.
  std::vector<Aim> aims;
  // Draws fresh data, calls the library, and records its answers beside the truth. Trials must be
  // independent of each other.
  std::function<void(Trial&)> run;
  int64_t quick_trials = 300;
  int64_t long_trials = 10'000;
};

using Scenarios = std::vector<Scenario>;

// By route. The quick form's trials are the first of the long form's.
std::map<std::string, Verdict> Run(const Scenario& scenario, int64_t trials);

// Why a verdict fails the run; empty if it passes.
std::vector<std::string> Complaints(const Aim& aim, const Verdict& verdict);

inline DeltaLedger Ledger(double total = kDelta) { return Must(DeltaLedger::Create(total)); }

// The whole of a harness program. It prints one line of JSON for each route of each scenario, and
// returns 1 if there is a complaint. Arguments: --quick or --long, then any scenarios' names to run
// only those; or --list.
int Main(int argc, char** argv, const std::function<Scenarios()>& scenarios) noexcept;

}  // namespace shiftcert::validity
