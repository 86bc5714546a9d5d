#include "shiftcert/core/snapshot.h"

#include <absl/strings/str_cat.h>

namespace shiftcert {
namespace {

Labels WithBasis(Labels labels, const Claim& claim) {
  labels.try_emplace("basis", claim.route);
  return labels;
}

Reading BoundReading(const Claim& claim, Grade grade, double value, const Labels& extra) {
  Labels labels = WithBasis(extra, claim);
  labels["grade"] = Name(grade);
  labels["scope"] = Name(claim.scope);
  const std::string_view target = Name(claim.target);
  if (grade == Grade::kEstimate) {
    return {absl::StrCat("shiftcert_", target, "_estimate"),
            absl::StrCat("Estimated ", target, ". This is no guarantee."), labels, value};
  }
  return {absl::StrCat("shiftcert_", target, "_upper_bound"),
          absl::StrCat("Upper bound on the ", target, "; trivial until there is a certificate."),
          labels, value};
}

}  // namespace

void Snapshot::Add(const Certificate& certificate, const Labels& labels) {
  const Claim& claim = certificate.claim();
  readings.push_back(BoundReading(claim, certificate.grade(), certificate.bound(), labels));
  Labels basis = WithBasis(labels, claim);
  readings.push_back({"shiftcert_certificate_delta",
                      "Chance that the bound is wrong although its assumptions hold.", basis,
                      certificate.delta()});
  std::map<std::string, double> terms;
  for (const Term& term : certificate.terms()) terms[term.name] += term.value;
  for (const auto& [name, value] : terms) {
    basis["term"] = name;
    readings.push_back(
        {"shiftcert_certificate_term", "One cause's share of a bound.", basis, value});
  }
}

void Snapshot::AddPending(const Claim& claim, const Labels& labels) {
  readings.push_back(BoundReading(claim, Grade::kCertified, claim.trivial_bound(), labels));
}

}  // namespace shiftcert
