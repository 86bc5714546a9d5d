#include <algorithm>
#include <cmath>
#include <vector>

#include "shiftcert/bounds/internal/false_as_printed.h"
#include "shiftcert/monitor/certify.h"
#include "shiftcert/monitor/training_inputs.h"
#include "validity/frame/truths.h"
#include "validity/plain/scenarios.h"

// Theorem 10. The model class holds one fair coin, and the true coin is biased.
namespace shiftcert::validity {
namespace {

using enum Fault;

constexpr char kExact[] = "computed from the population";

Certificate Certify(const StableLearner& learner, double bias) {
  DeltaLedger ledger = Ledger();
  const std::vector amounts{Misspecification::Declared(CoinKl(bias, 0.5), kExact)};
  return Must(CertifyMisspecified(learner, amounts, ledger, kDelta - learner.base_delta)).front();
}

// The weight is a sum over the rows that show heads, or 1/2 if that is more, and the loss is the
// weight itself. So the stability terms make up nearly all of the bound, and are all needed.
Scenario WeightedHeads(const std::string& name, const RowProfile& weights, double bias,
                       std::vector<Fault> catches) {
  constexpr double kSigma2 = 1e-6;  // The loss does not vary with the row, so any will do.
  double squares = 0;
  for (const auto& [rows, weight] : weights) squares += rows * weight * weight;
  const double base = std::sqrt(squares * std::log(2 / kDelta) / 2);  // Hoeffding's inequality.
  const Certificate certificate =
      Certify({RowStability::Declared(weights, kExact), BaseExcessRisk::Declared(base, kExact),
               kZeroOneLoss, SubGaussianConstant::Declared(kSigma2, kExact), kDelta / 2},
              bias);
  const double printed = base + Must(bounds::false_as_printed::Equation23(
                                    kSigma2, CoinKl(bias, 0.5), weights, kDelta));
  return {"Theorem 10: " + name,
          {{"theorem10", std::move(catches)}},
          [=](Trial& trial) {
            double sum = 0;
            for (const auto& [rows, weight] : weights) {
              sum += weight * static_cast<double>(trial.random.Binomial(rows, bias));
            }
            const double excess = std::max(0.0, sum - 0.5);
            trial["theorem10"].Upper(certificate, excess);
            trial["theorem10"].Planted(kPrinted22, excess > printed);
          },
          /*quick_trials=*/1000};
}

// Tossing for its answer is faultless under the model, and ignores the rows.
Scenario Indifferent() {
  constexpr double kBias = 0.6;
  const Certificate certificate = Certify({RowStability::Declared({{10, 0}}, kExact),
                                           BaseExcessRisk::Declared(0, kExact), kZeroOneLoss},
                                          kBias);
  return {"Theorem 10: a learner that the model leaves indifferent",
          {{"theorem10", {kHalvedSlack}}},
          [=](Trial& trial) {
            trial["theorem10"].Upper(certificate, trial.random.Coin(0.5) ? 2 * kBias - 1 : 0);
          }};
}

// The loss -w z for z = +-1 and |w| <= 1, minimised with a penalty of w^2 / 2: w is the mean of z.
Scenario Ridge() {
  constexpr int64_t kRows = 30;
  constexpr double kBias = 0.55;
  const Certificate certificate =
      Certify({Must(ExactMinimiserStability(LipschitzConstant::Declared(1, kExact), 1, kRows)),
               BaseExcessRisk::Declared(0, kExact),
               {-1, 1}},
              kBias);
  return {"Theorem 10: an exact minimiser on 30 rows", {{"theorem10"}}, [=](Trial& trial) {
            const double weight = 2.0 * trial.random.Binomial(kRows, kBias) / kRows - 1;
            trial["theorem10"].Upper(certificate, (2 * kBias - 1) * (1 - weight));
          }};
}

}  // namespace

Scenarios MisspecifiedScenarios() {
  return {WeightedHeads("100,000 rows of equal weight", {{100'000, 1e-5}}, 0.6,
                        {kHalvedSlack, kPrinted22}),
          WeightedHeads("three groups of unequal weight", {{20, 0.01}, {300, 1e-3}, {5000, 1e-4}},
                        0.7, {kHalvedSlack}),
          WeightedHeads("40 rows", {{40, 0.025}}, 0.75, {}), Indifferent(), Ridge()};
}

}  // namespace shiftcert::validity
