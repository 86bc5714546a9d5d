#include "families.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <map>
#include <string_view>

namespace shiftcert::internal {
namespace {

constexpr size_t kMaxSeriesPerMetric = 1000;

std::string Identifier(std::string_view text) {
  std::string name = text.empty() || absl::ascii_isdigit(text[0]) ? "_" : "";
  for (const char letter : text) name += absl::ascii_isalnum(letter) ? letter : '_';
  // Prometheus keeps names that start with two underscores, such as __name__, for itself.
  while (name.starts_with("__")) name.erase(0, 1);
  return name;
}

// The length of the well-formed UTF-8 character that starts `text`, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead == 0 ? 0 : 1;
  const size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const bool overlong = code < (length == 4 ? 0x10000U : (length == 3 ? 0x800U : 0x80U));
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// Stray bytes are spelled out, not replaced, so that different values stay different.
std::string AsUtf8(std::string_view text) {
  std::string value;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    value += length > 0 ? std::string(text.substr(0, length))
                        : absl::StrFormat("\\x%02x", static_cast<unsigned char>(text[0]));
    text.remove_prefix(length > 0 ? length : 1);
  }
  return value;
}

struct Metric {
  std::string help;
  std::map<Labels, double> series;
};

prometheus::MetricFamily ToFamily(const std::string& name, const Metric& metric) {
  using prometheus::MetricType;
  // prometheus-cpp escapes label values, but writes help as it is.
  const std::string help =
      absl::StrReplaceAll(AsUtf8(metric.help), {{"\\", "\\\\"}, {"\n", "\\n"}});
  prometheus::MetricFamily family{
      name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge};
  for (const auto& [labels, value] : metric.series) {
    prometheus::ClientMetric& sample = family.metric.emplace_back();
    for (const auto& [label, text] : labels) sample.label.push_back({label, text});
    sample.counter.value = sample.gauge.value = value;
  }
  return family;
}

}  // namespace

std::vector<prometheus::MetricFamily> ToFamilies(const Snapshot& snapshot) {
  std::map<std::string, Metric> metrics;
  double dropped = 0;
  for (const Reading& reading : snapshot.readings) {
    Metric& metric = metrics[Identifier(reading.name)];
    metric.help = reading.help;
    Labels labels;
    for (const auto& [name, value] : reading.labels) {
      // To Prometheus an empty label is no label, so the series could repeat another.
      if (!value.empty()) labels[Identifier(name)] = AsUtf8(value);
    }
    const bool kept = metric.series.size() < kMaxSeriesPerMetric &&
                      metric.series.emplace(std::move(labels), reading.value).second;
    if (!kept) ++dropped;
  }
  metrics["shiftcert_dropped_series"] = {
      "Series left out of this scrape, being repeats or over the cap.", {{Labels{}, dropped}}};
  std::vector<prometheus::MetricFamily> families;
  families.reserve(metrics.size());
  for (const auto& [name, metric] : metrics) families.push_back(ToFamily(name, metric));
  return families;
}

}  // namespace shiftcert::internal
