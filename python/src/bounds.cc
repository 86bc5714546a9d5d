#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <utility>
#include <vector>

#include "bindings.h"
#include "columns.h"
#include "shiftcert/bounds/erm_excess.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/gaussian_noise.h"
#include "shiftcert/bounds/holdout.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/misspecification.h"
#include "shiftcert/bounds/pac_bayes.h"
#include "shiftcert/bounds/planning.h"
#include "shiftcert/bounds/rate_distortion.h"
#include "shiftcert/bounds/tail_gap.h"
#include "shiftcert/bounds/worst_risk.h"
#include "shiftcert/monitor/audit_plan.h"
#include "shiftcert/monitor/noise_plan.h"

namespace shiftcert::python {
namespace {

template <class Result, class... Arguments>
auto Raising(absl::StatusOr<Result> (*function)(Arguments...)) {
  return [function](Arguments... arguments) { return Run([&] { return function(arguments...); }); };
}

void BindTheorems(nb::module_& module) {
  module.def("corollary1_gap", Raising(bounds::Corollary1Gap));
  module.def("theorem5_gap", Raising(bounds::Theorem5Gap));
  module.def("theorem5_unit_gap", Raising(bounds::Theorem5UnitGap));
  module.def("theorem8_radius",
             [](double sigma2, int64_t rows, double shift, double information, double delta) {
               return OrRaise(bounds::Theorem8Radius({sigma2, rows, shift, information}, delta,
                                                     bounds::Sides::kOne));
             });
  module.def("theorem9_excess", [](double sigma2, int64_t rows, double shift, double information,
                                   double delta) {
    return OrRaise(bounds::Theorem9Excess({sigma2, rows, shift, information}, delta)).value;
  });
  module.def("theorem10_increment",
             [](double sigma2, double gamma, const RowProfile& stability, double delta) {
               return Raising(bounds::Theorem10Increment)(sigma2, gamma, stability, delta).value;
             });
  module.def("rate_distortion", [](bounds::LossTable loss, std::vector<double> mu_test,
                                   std::vector<double> mu_train, double budget) {
    const bounds::FiniteProblem problem{std::move(loss), std::move(mu_test), std::move(mu_train)};
    return Run([&] { return bounds::SolveD2(problem, std::span(&budget, 1)); })[0].value;
  });
  module.def("worst_risk", [](const Dense<double>& losses, const Dense<double>& probabilities,
                              double ceiling, double kl_train_deploy) {
    return Run([&] {
      return bounds::WorstRisk(SpanOf(losses), SpanOf(probabilities), ceiling,
                               {.radius = kl_train_deploy});
    });
  });
}

void BindPlanning(nb::module_& module) {
  module.def("holdout_rows_for_risk", Raising(bounds::HoldoutRowsForRisk));
  module.def("largest_shift_for_risk", Raising(bounds::LargestShiftForRisk));
  module.def("labels_needed",
             [](double expected_risk, double margin, int64_t window_rows, double delta) {
               return Raising(LabelsNeeded)({expected_risk, margin, window_rows, delta});
             });
  module.def("noise_multiplier_for", [](double gap, const Range& loss, double rate, int64_t steps) {
    return Raising(NoiseMultiplierFor)({gap, ToRange(loss), rate, steps});
  });
}

}  // namespace

void BindBounds(nb::module_& module) {
  module.def("kl_inverse_upper", Raising(bounds::KlInverseUpper));
  module.def("kl_inverse_lower", Raising(bounds::KlInverseLower));
  module.def("clopper_pearson_upper", Raising(bounds::ClopperPearsonUpper));
  module.def("clopper_pearson_lower", Raising(bounds::ClopperPearsonLower));
  module.def("chernoff_kl_upper", Raising(bounds::ChernoffKlUpper));
  module.def("chernoff_kl_lower", Raising(bounds::ChernoffKlLower));
  module.def("pac_bayes_kl", Raising(bounds::PacBayesKl));
  module.def("occam", Raising(bounds::Occam));
  module.def("subsampled_gaussian_information", Raising(bounds::SubsampledGaussianInformation));
  BindTheorems(module);
  BindPlanning(module);
}

}  // namespace shiftcert::python
