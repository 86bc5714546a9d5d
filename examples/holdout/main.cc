// The smallest certificate, and the same one carried into deployment. It needs no LibTorch.

#include <array>
#include <cstdint>
#include <exception>
#include <iostream>

#include "shiftcert/estimators/cell_shift.h"
#include "shiftcert/monitor/certify.h"
#include "shiftcert/report/text.h"

using shiftcert::Certificate;
using shiftcert::DeltaLedger;
using shiftcert::LossSummary;
namespace estimators = shiftcert::estimators;

// Each value() throws if its call failed. A program that must go on checks ok() instead.
int main() try {
  DeltaLedger ledger = DeltaLedger::Create(0.05).value();
  const LossSummary held_out = LossSummary::OfErrors(/*errors=*/420, /*rows=*/5000).value();
  const Certificate holdout = CertifyHoldout(held_out, ledger, /*delta=*/0.03).value();
  std::cout << ToText(holdout);

  // Rows in each of three regions, in training and in deployment.
  const std::array<int64_t, 3> train_rows = {25000, 15000, 10000};
  const std::array<int64_t, 3> deploy_rows = {9000, 6000, 5000};
  const auto train = estimators::CellCounts::FromCounts(train_rows).value();
  const auto deploy = estimators::CellCounts::FromCounts(deploy_rows).value();

  const auto cells =
      estimators::CellShiftUpper<estimators::CellKlTrainDeploy>(train, deploy, ledger, 0.02);
  const auto shift = DeclareRowShift(cells.value(), estimators::FixedView{"the region"},
                                     /*residual=*/0);
  std::cout << ToText(CarryAcrossShift(holdout, shift.value()).value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
