#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shiftcert/core/certificate.h"
#include "validity/frame/significance.h"

namespace shiftcert::validity {

// Mistakes that the harness makes on purpose, beside the library's own answer and on the same
// trials, to show that it would notice them.
enum class Fault {
  kHalvedSlack,  // Half-way from the bound to what was observed. Tally plants this one itself.
  kSwappedKl,
  kEstimateAsBound,
  kUnchargedLook,
  kPrinted22,
  kPrinted55,
};

std::string_view Name(Fault fault);

// One side of a confidence interval, beside the truth.
struct Limit {
  double bound = 0;
  double truth = 0;
  double observed = 0;  // What the slack is measured from.
  double trivial = 0;   // The bound that needs no evidence.
  double unit = 1;      // Slack is reported in these.
};

struct Finding {
  int64_t violations = 0;
  double p_value = 1;

  bool rejects() const { return p_value <= kLevel; }
};

struct Verdict {
  double delta = 0;  // That the library stated, which the violations are held to.
  bool in_expectation = false;
  int64_t trials = 0;
  int64_t refused = 0;  // Gave no guarantee.
  int64_t vacuous = 0;  // Gave only trivial ones.
  Finding found;
  // Too few of the trials gave a bound for it to be rejected even if each one had failed.
  bool toothless = false;
  // From bound to truth, over the trials that were neither refused nor vacuous.
  double mean_slack = 0;
  // The least share of its slack that the bound could have kept, and still met its delta here.
  double slack_needed = 0;
  std::map<Fault, Finding> planted;
  std::set<std::string> issued;  // The routes that the certificates named.
};

// Keeps the score of one guarantee in one scenario. All that a trial records must hold together:
// the trial is a violation if any of it fails.
class Tally {
 public:
  explicit Tally(double promised_delta) : promised_delta_(promised_delta) {}

  // An estimate promises nothing, and is passed over.
  void Upper(const Certificate& certificate, double truth);
  // For a bound on the mean of `gap`, which is never below `least_gap`.
  void Expected(const Certificate& certificate, double gap, double least_gap = -1);
  void Expected(double bound, double gap, double least_gap, double trivial = 1);
  void Upper(const Limit& limit) { Record(limit, 1); }
  void Lower(const Limit& limit) { Record(limit, -1); }
  // In a scenario where every alarm is a false one.
  void Alarm(bool raised);
  void Planted(Fault fault, bool violated);

  void EndTrial();
  Verdict Judge() const;

 private:
  struct OpenTrial {
    int64_t claims = 0;
    int64_t informative = 0;
    bool violated = false;
    double stated_delta = 0;
    double slack = 0;
    double slack_needed = 0;
    std::map<Fault, bool> planted;
  };

  bool Admit(const Certificate& certificate);
  void Record(const Limit& limit, double side);

  double promised_delta_;
  OpenTrial open_;
  Verdict totals_;
  double total_slack_ = 0;
  std::vector<double> slack_needed_;
  double total_gap_ = 0;
  double total_bound_ = 0;
  MeanTest mean_test_;
  MeanTest halved_mean_test_;
};

}  // namespace shiftcert::validity
