#include "validity/frame/tally.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace shiftcert::validity {
namespace {

// The truths are sums of doubles too.
constexpr double kRounding = 1e-12;

}  // namespace

std::string_view Name(Fault fault) {
  constexpr std::array kNames{"halved_slack",   "swapped_kl", "estimate_as_bound",
                              "uncharged_look", "printed_22", "printed_55"};
  return kNames.at(static_cast<size_t>(fault));
}

bool Tally::Admit(const Certificate& certificate) {
  if (certificate.grade() == Grade::kEstimate) return false;
  if (certificate.delta() > promised_delta_ * (1 + kRounding)) {
    throw std::runtime_error("a certificate states more delta than it was given");
  }
  totals_.issued.insert(certificate.claim().route);
  open_.stated_delta += certificate.delta();
  return true;
}

void Tally::Upper(const Certificate& certificate, double truth) {
  if (!Admit(certificate)) return;
  const Claim& claim = certificate.claim();
  // A risk's first term is the loss that was seen; a gap or an excess is all slack.
  const double observed = claim.target == Target::kRisk ? certificate.terms().front().value : 0;
  const double width = claim.loss.width();
  Upper({certificate.bound(), truth, observed, claim.trivial_bound(),
         std::isfinite(width) ? width : 1});
}

void Tally::Expected(const Certificate& certificate, double gap, double least_gap) {
  if (!Admit(certificate)) return;
  Expected(certificate.bound(), gap, least_gap, certificate.claim().trivial_bound());
}

void Tally::Expected(double bound, double gap, double least_gap, double trivial) {
  totals_.in_expectation = true;
  ++open_.claims;
  if (bound >= trivial) return;
  ++open_.informative;

  open_.slack += bound - gap;
  total_gap_ += gap;
  total_bound_ += bound;
  mean_test_.Add(gap, bound, least_gap);
  halved_mean_test_.Add(gap, bound / 2, least_gap);
}

void Tally::Record(const Limit& limit, double side) {
  ++open_.claims;
  const double slack = side * (limit.bound - limit.truth);
  const double tolerance = kRounding * limit.unit;
  // Written so that a NaN is a violation.
  open_.violated = open_.violated || !(slack >= -tolerance);
  const double allowed = std::max(0.0, side * (limit.bound - limit.observed));
  const double needed = side * (limit.truth - limit.observed);
  Planted(Fault::kHalvedSlack, needed > allowed / 2 + tolerance);
  if (needed > tolerance) open_.slack_needed = std::max(open_.slack_needed, needed / allowed);
  // A trivial bound that equals the truth could not have been better.
  if (side * limit.bound >= side * limit.trivial && slack > tolerance) return;
  ++open_.informative;
  open_.slack += slack / limit.unit;
}

void Tally::Alarm(bool raised) {
  ++open_.claims;
  ++open_.informative;
  open_.violated = open_.violated || raised;
}

void Tally::Planted(Fault fault, bool violated) {
  open_.planted[fault] = open_.planted[fault] || violated;
}

void Tally::EndTrial() {
  const OpenTrial trial = std::exchange(open_, {});
  ++totals_.trials;
  totals_.refused += trial.claims == 0;
  totals_.vacuous += trial.claims > 0 && trial.informative == 0;
  totals_.found.violations += trial.violated;
  totals_.delta = std::max(totals_.delta, trial.stated_delta);
  for (const auto& [fault, violated] : trial.planted) totals_.planted[fault].violations += violated;
  if (trial.informative > 0) total_slack_ += trial.slack / static_cast<double>(trial.informative);
  slack_needed_.push_back(trial.slack_needed);
}

Verdict Tally::Judge() const {
  Verdict verdict = totals_;
  // Certificates that state less than was promised are held to their word.
  verdict.delta =
      totals_.issued.empty() ? promised_delta_ : std::min(totals_.delta, promised_delta_);
  const int64_t informative = verdict.trials - verdict.refused - verdict.vacuous;
  verdict.toothless = BinomialPValue(informative, verdict.trials, verdict.delta) > kLevel;
  if (informative > 0) verdict.mean_slack = total_slack_ / static_cast<double>(informative);
  if (verdict.in_expectation) {
    verdict.found.p_value = mean_test_.PValue();
    verdict.planted[Fault::kHalvedSlack].p_value = halved_mean_test_.PValue();
    if (informative > 0) verdict.slack_needed = total_gap_ / total_bound_;
    return verdict;
  }
  // Delta is a chance among all trials, so the refused and the vacuous stay in the denominator.
  const auto test = [&](Finding& finding) {
    finding.p_value = BinomialPValue(finding.violations, verdict.trials, verdict.delta);
  };
  test(verdict.found);
  for (auto& [fault, finding] : verdict.planted) test(finding);
  std::vector<double> needed = slack_needed_;
  std::ranges::sort(needed, std::ranges::greater());
  verdict.slack_needed = needed.at(static_cast<size_t>(verdict.delta * verdict.trials));
  return verdict;
}

}  // namespace shiftcert::validity
