#include "chart.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace {

constexpr double kLeft = 64;
constexpr double kRight = 616;
constexpr double kTop = 48;
constexpr double kBottom = 348;
constexpr int kTicks = 4;
constexpr std::array kStrokes = {R"(stroke="#b45309" stroke-dasharray="7 4")",
                                 R"(stroke="#1d4ed8")"};

std::string Text(double x, double y, const char* anchor, const std::string& text) {
  return absl::StrFormat("<text x='%g' y='%g' text-anchor='%s'>%s</text>\n", x, y, anchor, text);
}

std::string Line(double x1, double y1, double x2, double y2, const char* stroke) {
  return absl::StrFormat("<path d='M%g %gL%g %g' %s/>\n", x1, y1, x2, y2, stroke);
}

}  // namespace

std::string ToSvg(const Chart& chart) {
  double highest = 0;
  for (const Series& line : chart.lines) highest = std::max(highest, std::ranges::max(line.values));
  const double y_end = std::ceil(highest / 0.04) * 0.04;
  const double x_end = chart.x.back();
  const auto across = [](double share) { return kLeft + share * (kRight - kLeft); };
  const auto up = [](double share) { return kBottom - share * (kBottom - kTop); };

  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 400' font-family='sans-serif' "
      "font-size='13'>\n<rect width='640' height='400' fill='white'/>\n";
  svg += Text(320, 26, "middle", chart.title);
  svg += Text(340, 390, "middle", "information I(W;S), nats");
  svg +=
      "<text transform='translate(16 198) rotate(-90)' text-anchor='middle'>expected gap</text>\n";
  for (int tick = 0; tick <= kTicks; ++tick) {
    const double share = 1.0 * tick / kTicks;
    svg += Line(kLeft, up(share), kRight, up(share), "stroke='#d4d4d4'");
    svg += Text(kLeft - 8, up(share) + 4, "end", absl::StrFormat("%g", share * y_end));
    svg += Text(across(share), kBottom + 20, "middle", absl::StrFormat("%g", share * x_end));
  }
  for (size_t k = 0; k < chart.lines.size(); ++k) {
    absl::StrAppendFormat(&svg, "<g fill='none' stroke-width='2'><polyline %s points='",
                          kStrokes.at(k));
    for (size_t i = 0; i < chart.x.size(); ++i) {
      absl::StrAppendFormat(&svg, "%.1f,%.1f ", across(chart.x[i] / x_end),
                            up(chart.lines[k].values[i] / y_end));
    }
    const double y = kBottom - 40 + 20 * static_cast<double>(k);
    svg += "'/>\n" + Line(330, y, 366, y, kStrokes.at(k)) + "</g>\n";
    svg += Text(374, y + 4, "start", chart.lines[k].name);
  }
  return svg + "</svg>\n";
}
