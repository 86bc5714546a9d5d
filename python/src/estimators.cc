#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <Eigen/Core>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "columns.h"
#include "shiftcert/estimators/cell_shift.h"
#include "shiftcert/estimators/estimate.h"

namespace shiftcert::python {
namespace {

using estimators::CellCounts;
using estimators::Divergence;
using estimators::Estimate;
using estimators::EstimateOptions;
using estimators::Rows;

// A table's columns, and which of them hold categories.
using Sample = std::pair<std::vector<Array>, std::vector<int>>;

template <class Value>
Rows ViewAs(const Array& column) {
  using Stride = Eigen::InnerStride<>;
  return Eigen::Map<const Eigen::VectorX<Value>, Eigen::Unaligned, Stride>(
      static_cast<const Value*>(column.data()), column.size(), Stride(column.stride(0)));
}

Rows ViewOf(const Sample& sample) {
  std::vector<Rows> columns;
  for (const Array& column : sample.first) {
    const bool single = column.dtype() == nb::dtype<float>();
    if (!single && column.dtype() != nb::dtype<double>()) {
      throw nb::type_error("columns must hold floating-point numbers");
    }
    columns.push_back(single ? ViewAs<float>(column) : ViewAs<double>(column));
  }
  const std::optional<Rows> rows = Rows::SideBySide(columns);
  if (!rows) throw nb::value_error("a sample needs one or more columns, all of the same length");
  return rows->WithCategories(sample.second);
}

// Lets Ctrl-C stop a long estimate. OrRaise finds the exception that this leaves set.
void StopOnSignal(std::string_view /*stage*/, double /*done*/) {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw std::runtime_error("signal");
}

template <class Result>
auto OnSamples(absl::StatusOr<Result> (*function)(const Rows&, const Rows&,
                                                  const EstimateOptions&)) {
  return [function](const Sample& a, const Sample& b, const EstimateOptions& options) {
    const Rows first = ViewOf(a);
    const Rows second = ViewOf(b);
    return Run([&] { return function(first, second, options); });
  };
}

template <class Cells>
auto DeclareShift(const Dense<int64_t>& train, const Dense<int64_t>& deploy,
                  const std::string& view, double residual, SharedLedger& shared, double delta) {
  const estimators::FixedView fixed{view};
  const CellCounts train_counts = OrRaise(CellCounts::FromCounts(SpanOf(train)));
  const CellCounts deploy_counts = OrRaise(CellCounts::FromCounts(SpanOf(deploy)));
  // A bad view or residual must be refused before any delta is spent.
  OrRaise(estimators::DeclareRowShift(Cells::Declared(0, ""), fixed, residual));
  const Cells cells = OrRaise(shared.Use([&](DeltaLedger& ledger) {
    return estimators::CellShiftUpper<Cells>(train_counts, deploy_counts, ledger, delta);
  }));
  return OrRaise(estimators::DeclareRowShift(cells, fixed, residual));
}

void BindTypes(nb::module_& module) {
  const nb::class_<EstimateOptions> opaque(module, "EstimateOptions");
  module.def("estimate_options", [](std::string_view method, int neighbours, int resamples,
                                    bool by_column, uint64_t seed, int threads) {
    return EstimateOptions{.method = OrRaise(estimators::MethodNamed(method)),
                           .neighbours = neighbours,
                           .resamples = resamples,
                           .by_column = by_column,
                           .seed = seed,
                           .threads = threads,
                           .progress = StopOnSignal};
  });
  nb::class_<Divergence>(module, "Divergence")
      .def_static("renyi", &Divergence::Renyi)
      .def_static("chi_squared", &Divergence::ChiSquared)
      .def_static("total_variation", &Divergence::TotalVariation);
  nb::class_<Estimate>(module, "Estimate")
      .def_ro("value", &Estimate::value)
      .def_ro("reason", &Estimate::reason)
      .def_ro("warnings", &Estimate::warnings)
      .def_prop_ro("method", [](const Estimate& e) { return Name(e.method); })
      .def_prop_ro("interval",
                   [](const Estimate& e) -> std::optional<Range> {
                     if (!e.interval) return std::nullopt;
                     return Range(e.interval->low, e.interval->high);
                   })
      .def_prop_ro("columns", [](const Estimate& e) {
        std::vector<std::pair<double, double>> parts;
        parts.reserve(e.columns.size());
        for (const auto& part : e.columns) parts.emplace_back(part.alone, part.lost_without);
        return parts;
      });
}

}  // namespace

void BindEstimators(nb::module_& module) {
  BindTypes(module);
  module.def("estimate_information", OnSamples(estimators::EstimateInformation));
  module.def("estimate_kl_train_deploy", OnSamples(estimators::EstimateKlTrainDeploy));
  module.def("estimate_renyi2_train_deploy", OnSamples(estimators::EstimateRenyi2TrainDeploy));
  module.def("estimate_divergence", [](const Divergence& divergence, const Sample& p,
                                       const Sample& q, const EstimateOptions& options) {
    const Rows first = ViewOf(p);
    const Rows second = ViewOf(q);
    return Run([&] { return estimators::EstimateDivergence(divergence, first, second, options); });
  });
  module.def("kl_from_counts", &DeclareShift<estimators::CellKlTrainDeploy>);
  module.def("renyi2_from_counts", &DeclareShift<estimators::CellRenyi2TrainDeploy>);
}

}  // namespace shiftcert::python
