#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <utility>

#include "shiftcert/core/certificate.h"

namespace shiftcert::internal {

inline constexpr char kIndependentRows[] = "Rows are independent draws from one population.";

// Assembles a certificate. Every number that reaches the bound must be recorded here, as the grade
// and the delta are derived from that record.
class CertificateBuilder {
 public:
  explicit CertificateBuilder(Claim claim);
  // Continues from an earlier certificate, keeping its inputs, assumptions and terms.
  CertificateBuilder(Claim claim, const Certificate& earlier);

  template <class Kind>
  CertificateBuilder& Use(const Quantity<Kind>& quantity) {
    return Use(std::string(Kind::kName), quantity.value(), quantity.basis());
  }
  CertificateBuilder& Use(std::string name, Input::Value value, const Basis& basis);
  // A number that was counted or set, such as the number of rows.
  CertificateBuilder& Fact(std::string name, Input::Value value);
  // Failure probability that the route itself has spent from a ledger.
  CertificateBuilder& Spent(std::string name, double delta);
  CertificateBuilder& Assume(std::string text, Standing standing);
  CertificateBuilder& About(Provenance provenance);

  // Raises the bound to `value`, and books the rise as the term `name`.
  CertificateBuilder& RaiseTo(std::string name, double value);

  // Fails on a NaN term or an invalid loss range.
  absl::StatusOr<Certificate> Build() const;

 private:
  Certificate certificate_;
};

}  // namespace shiftcert::internal
