#include "deployment/window_json.h"

#include <utility>

namespace shiftcert::cli {
namespace {

using internal::Json;

Json OrNull(const std::optional<Certificate>& line, const Provenance& provenance) {
  return line ? internal::CertificateJson(*line, provenance) : Json();
}

Json OrNull(std::optional<double> number) {
  return number ? internal::JsonNumber(*number) : Json();
}

void AddRisk(const RiskReport& risk, const Provenance& provenance, Json& json) {
  json["rows"] = risk.rows;
  json["status"] = Name(risk.status);
  json["basis"] = risk.basis() != nullptr ? Json(risk.basis()->claim().route) : Json();
  json["lower_bound"] = OrNull(risk.lower_bound);
  json["breaking_shift"] = OrNull(risk.breaking_shift);
  json["harm_alarm"] = risk.harm_alarm;
  json["withdrawn"] = risk.withdrawn;
  json["refuted"] = risk.refuted;
  json["drawn"] = risk.drawn;
  json["missing_labels"] = risk.missing_labels;
  json["unseen_rows"] = risk.unseen_rows;
  json["audited"] = OrNull(risk.audited, provenance);
  json["transferred"] = OrNull(risk.transferred, provenance);
  json["forecast"] = OrNull(risk.forecast, provenance);
}

}  // namespace

Json WindowJson(const WindowReport& report, std::optional<double> limit,
                const Provenance& provenance) {
  Json json{{"format", "shiftcert.window"},
            {"format_version", internal::kFormatVersion},
            {"window", report.window},
            {"limit", OrNull(limit)}};
  AddRisk(report.all, provenance, json);
  if (report.all.transferred && !report.cell_names.empty()) json["cell_names"] = report.cell_names;
  json["segments"] = Json::array();
  for (const RiskReport& segment : report.segments) {
    if (segment.rows == 0) continue;
    Json part{{"segment", segment.segment}};
    AddRisk(segment, provenance, part);
    json["segments"].push_back(std::move(part));
  }
  return json;
}

}  // namespace shiftcert::cli
