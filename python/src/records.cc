#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "bindings.h"
#include "deployment/window_json.h"
#include "shiftcert/core/internal/files.h"
#include "shiftcert/core/snapshot.h"
#include "shiftcert/monitor/internal/claims.h"
#include "shiftcert/report/internal/json_values.h"

namespace shiftcert::python {
namespace {

// A file's name and SHA-256. Python's hashlib gives these, so the wheel needs no OpenSSL.
using Hashes = std::vector<std::pair<std::string, std::string>>;

Provenance MakeProvenance(const Hashes& data, const Hashes& models, std::optional<int64_t> step) {
  Provenance provenance{.step = step};
  for (const auto& [name, hash] : data) provenance.files.push_back({FileRole::kData, name, hash});
  for (const auto& [name, hash] : models) {
    provenance.files.push_back({FileRole::kModel, name, hash});
  }
  return provenance;
}

auto Readings(const Snapshot& snapshot) {
  std::vector<std::tuple<std::string, std::string, Labels, double>> readings;
  readings.reserve(snapshot.readings.size());
  for (const Reading& r : snapshot.readings)
    readings.emplace_back(r.name, r.help, r.labels, r.value);
  return readings;
}

}  // namespace

void BindRecords(nb::module_& module) {
  const nb::class_<Provenance> opaque(module, "Provenance");
  module.def("provenance", &MakeProvenance, nb::arg(), nb::arg(), nb::arg().none());
  module.def("certificate_json", [](const Certificate& certificate, const Provenance& provenance) {
    return internal::Dump(internal::CertificateJson(certificate, provenance));
  });
  module.def(
      "window_json",
      [](const WindowReport& report, std::optional<double> limit, const Provenance& provenance) {
        return internal::Dump(cli::WindowJson(report, limit, provenance));
      },
      nb::arg(), nb::arg().none(), nb::arg());
  module.def("write_file", [](const std::filesystem::path& path, std::string_view text) {
    Run([&] { return internal::WriteFileAtomically(path, text); });
  });

  nb::class_<Snapshot>(module, "Snapshot")
      .def(nb::init<>())
      .def("readings", &Readings)
      .def("add", &Snapshot::Add)
      .def("add_pending_holdout",
           [](Snapshot& snapshot, const Range& loss, const Labels& labels) {
             snapshot.AddPending(internal::HoldoutClaim(ToRange(loss)), labels);
           })
      .def("add_pending_gap", [](Snapshot& snapshot, const Range& loss, const Labels& labels) {
        snapshot.AddPending(internal::ExpectedGapClaim(ToRange(loss)), labels);
      });
}

}  // namespace shiftcert::python
