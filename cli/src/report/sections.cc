#include "report/sections.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "report/charts.h"
#include "report/verdict.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/core/version.h"
#include "shiftcert/monitor/internal/recheck.h"
#include "shiftcert/report/internal/statement.h"
#include "verify/record_files.h"

namespace shiftcert::cli {
namespace {

using internal::BoundText;
using internal::CertificateRecord;
using internal::WindowRecord;

constexpr size_t kMostRows = 65;
constexpr size_t kMostCharts = 8;
constexpr size_t kMostCells = 12;
constexpr int kMostConditions = 3;

std::string Words(std::string_view name) { return absl::StrReplaceAll(name, {{"_", " "}}); }
std::string Quoted(std::string_view name) { return absl::StrCat("“", Tamed(name, 80), "”"); }
std::string Plain(double number) { return absl::StrFormat("%.4f", number); }

Styled GradeBadge(Grade grade) {
  constexpr std::array kTexts{"certified guarantee", "conditional guarantee",
                              "estimate, no guarantee"};
  return {kTexts[static_cast<size_t>(grade)], std::string(Name(grade))};
}

void NoteLeftOut(Page& page, size_t shown, size_t all, std::string_view which) {
  if (shown < all)
    page.Paragraph({absl::StrCat("Shown: ", shown, " of ", all, ", ", which, "."), "note"});
}

void WriteCard(Page& page, const CertificateRecord& certificate, std::string_view suffix,
               std::optional<double> limit, double reach) {
  const Claim& claim = certificate.claim;
  page.BeginCard(absl::StrCat(Words(claim.route), suffix), GradeBadge(certificate.grade));
  page.Paragraph(
      {internal::StatementText(claim, certificate.bound, certificate.grade, certificate.delta) +
       "."});
  page.Figure(TermsBar(certificate, claim.target == Target::kRisk ? limit : std::nullopt, reach));
  std::vector<TableRow> terms(2);
  for (const Term& term : certificate.terms) {
    terms[0].push_back({Words(term.name), absl::StrCat("key t", terms[0].size())});
    terms[1].push_back({Plain(term.value)});
  }
  page.Table(terms);
  int conditions = 0;
  for (const auto& [text, standing] : certificate.assumptions) {
    if (standing < Standing::kDeclared || ++conditions > kMostConditions) continue;
    page.Paragraph({absl::StrCat(standing == Standing::kRefuted ? "Refuted: " : "Declared: ",
                                 Tamed(text, 300)),
                    "note"});
  }
  NoteLeftOut(page, kMostConditions, conditions, "with the others under Assumptions");
  page.EndCard();
}

void WriteWindowCards(Page& page, const WindowRecord& window, std::string_view which,
                      std::optional<double> limit) {
  page.Heading(absl::StrCat("The ", which, " window, ", Quoted(window.name)));
  const auto lines = window.parts.front().lines();
  if (lines.empty()) page.Paragraph({"There are too few rows for any bound."});
  double reach = 0;
  for (const CertificateRecord* line : lines) reach = std::max(reach, line->bound);
  for (const CertificateRecord* line : lines) {
    const std::string& route = line->claim.route;
    WriteCard(page, *line,
              route == "audited"       ? ": from this window's labels"
              : route == "transferred" ? ": from the reference, across the measured shift"
                                       : ": from earlier labels",
              limit, reach);
  }
}

std::vector<TableRow> RiskTable(std::string_view first) {
  return {{{std::string(first)},
           {"Rows"},
           {"Measured"},
           {"Certified"},
           {"Conditional"},
           {"Estimate"},
           {"Status"}}};
}

TableRow RiskRow(const WindowRow& row) {
  TableRow cells{{row.point.label},
                 {absl::StrCat(row.rows)},
                 {row.point.measured ? Plain(*row.point.measured) : "–"}};
  for (const auto& bound : row.point.bounds) cells.push_back({bound ? BoundText(*bound) : "–"});
  cells.push_back({Words(row.status) + (row.harm_alarm ? ", harm alarm" : ""),
                   row.status == "over_limit" || row.harm_alarm ? "badge over"
                   : row.status == "ok"                         ? "badge ok"
                                                                : "badge unproven"});
  return cells;
}

void WriteSegments(Page& page, const WindowRecord& window, std::optional<double> limit) {
  std::vector<TableRow> table = RiskTable("Segment");
  for (size_t i = 1; i < window.parts.size() && i <= kMostRows; ++i) {
    const internal::RiskRecord& part = window.parts[i];
    table.push_back(RiskRow({PointOf(Tamed(part.segment, 80), part), part.rows,
                             std::string(internal::StatusUnder(part, limit)), part.harm_alarm}));
  }
  if (table.size() > 1) page.Table(table);
  NoteLeftOut(page, kMostRows, window.parts.size() - 1, "the first");
}

void WriteWindowTable(Page& page, const Digest& digest) {
  const std::vector<WindowRow>& windows = digest.windows;
  std::vector<size_t> order(windows.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(windows[i].status != "over_limit", windows[i].status == "ok");
  });
  order.resize(std::min(order.size(), kMostRows));
  std::ranges::sort(order);
  std::vector<TableRow> table = RiskTable("Window");
  for (const size_t i : order) table.push_back(RiskRow(windows[i]));
  page.Heading("Window by window");
  page.Table(table);
  NoteLeftOut(page, kMostRows, windows.size(), "the worst statuses and then the latest");
}

void WriteWindows(Page& page, const Digest& digest) {
  const bool worst_is_latest = digest.worst_index + 1 == std::ssize(digest.windows);
  if (digest.windows.size() > 1) {
    std::vector<Point> points;
    points.reserve(digest.windows.size());
    for (const WindowRow& row : digest.windows) points.push_back(row.point);
    page.Figure(BoundsChart(points, digest.limit, "window"));
  }
  WriteWindowCards(page, *digest.latest_window, "latest", digest.limit);
  WriteSegments(page, *digest.latest_window, digest.limit);
  if (!worst_is_latest) {
    WriteWindowCards(page, *digest.worst_window, "worst", digest.limit);
    WriteSegments(page, *digest.worst_window, digest.limit);
  }
}

void WriteCertificates(Page& page, const Digest& digest) {
  page.Heading("The bounds and their terms");
  for (const CertificateRecord& certificate : digest.shown) {
    // Bars of the same quantity share an axis, so that they can be compared by eye.
    double reach = 0;
    for (const CertificateRecord& other : digest.shown) {
      if (other.claim.target != certificate.claim.target) continue;
      if (other.claim.loss == certificate.claim.loss) reach = std::max(reach, other.bound);
    }
    const std::optional<int64_t> step = certificate.provenance.step;
    WriteCard(page, certificate, step ? absl::StrCat(", at step ", *step) : "", digest.limit,
              reach);
  }
  NoteLeftOut(page, digest.shown.size(), digest.current, "the last");
  size_t charts = 0;
  for (const auto& [key, series] : digest.series) {
    if (series.points.size() < 2 || ++charts > kMostCharts) continue;
    const Claim& claim = series.latest.claim;
    page.Heading(absl::StrCat("Over training: ", Words(claim.route), ", ",
                              Words(Name(claim.target)), " in ", Words(Name(claim.population))));
    page.Figure(BoundsChart(series.points,
                            claim.target == Target::kRisk ? digest.limit : std::nullopt, "step"));
    const Point& first = series.points.front();
    page.Paragraph(
        {absl::StrCat("The ", Name(series.latest.grade), " bound went from ",
                      BoundText(*first.bounds[static_cast<size_t>(series.latest.grade)]),
                      " at step ", first.label, " to ", BoundText(series.latest.bound), " at step ",
                      series.points.back().label, ". Each step has its own chance of being wrong."),
         "note"});
  }
  NoteLeftOut(page, kMostCharts, charts, "by route");
}

absl::Status WriteShift(Page& page, const CertificateRecord& guarantee, std::string_view source,
                        std::optional<double> limit) {
  const LossRange loss = guarantee.claim.loss;
  if (guarantee.vacuous || !std::isfinite(loss.width())) return absl::OkStatus();
  const double risk = std::clamp(loss.ToUnit(guarantee.bound), 0.0, 1.0);
  std::optional<double> breaking;
  std::string outcome = "Set a limit below the largest loss to see where it breaks.";
  if (limit && guarantee.bound >= *limit) {
    outcome = "The bound already reaches the limit, so no shift is shown to be safe.";
  } else if (limit && *limit < loss.ceiling) {
    SHIFTCERT_ASSIGN_OR_RETURN(breaking, bounds::BinaryKl(risk, loss.ToUnit(*limit)));
    outcome = absl::StrFormat("It takes a shift of about %.3g nats to carry it over the limit.",
                              *breaking);
  }
  const double widest = breaking.value_or(0) > 0 ? 2.5 * *breaking : 0.1;
  Curve curve;
  for (int i = 0; i <= 60; ++i) {
    const double shift = widest * i * i / 3600;
    SHIFTCERT_ASSIGN_OR_RETURN(const double carried, bounds::KlInverseUpper(risk, shift));
    curve.emplace_back(shift, loss.FromUnit(carried));
  }
  page.Heading("If the data shift further");
  page.Paragraph({absl::StrCat("The ", Name(guarantee.grade), " bound ", source, " is ",
                               BoundText(guarantee.bound), ". ", outcome)});
  page.Figure(ShiftChart(curve, limit, breaking));
  page.Paragraph(
      {"Shift is how far the data, labels included, move from those that the bound is "
       "about. For scale, a mix of two groups that goes from 50:50 to 60:40 shifts by "
       "0.02 nats, and to 80:20 by 0.22.",
       "note"});
  return absl::OkStatus();
}

void WriteCells(Page& page, const WindowRecord& window) {
  const auto shares = [&](std::string_view name) {
    auto counts = std::get<std::vector<double>>(window.parts[0].transferred->Find(name)->value);
    const double total = std::max(1.0, std::accumulate(counts.begin(), counts.end(), 0.0));
    for (double& count : counts) count /= total;
    return counts;
  };
  const std::vector<double> before = shares("reference_cells");
  const std::vector<double> after = shares("window_cells");
  std::vector<CellShare> cells;
  cells.reserve(before.size());
  for (size_t i = 0; i < before.size(); ++i) {
    cells.push_back({absl::StrCat("cell ", i + 1), before[i], after[i]});
  }
  std::ranges::stable_sort(cells, {},
                           [](const CellShare& c) { return -std::abs(c.window - c.reference); });
  cells.resize(std::min(cells.size(), kMostCells));
  page.Heading(absl::StrCat("The cells that moved in window ", Quoted(window.name)));
  page.Paragraph(
      {"Rows are sorted into cells by the model's output or by a group. Shift between "
       "cells is measured; shift inside a cell can only be declared.",
       "note"});
  page.Figure(CellsChart(cells));
  std::vector<TableRow> table{{{"Cell"}, {"Reference"}, {"This window"}, {"Change, in points"}}};
  for (const auto& [name, reference, share] : cells) {
    table.push_back({{name},
                     {absl::StrFormat("%.1f%%", 100 * reference)},
                     {absl::StrFormat("%.1f%%", 100 * share)},
                     {absl::StrFormat("%+.1f", 100 * (share - reference))}});
  }
  page.Table(table);
  NoteLeftOut(page, kMostCells, before.size(), "those that moved most");
}

void WriteAssumptions(Page& page, const Digest& digest) {
  page.Heading("Assumptions");
  std::vector<TableRow> table{{{"Standing"}, {"Assumption"}, {"Used by"}}};
  for (const auto& [assumption, routes] : digest.assumptions) {
    if (table.size() > kMostRows) break;
    const std::string standing(Name(assumption.first));
    table.push_back({{standing, "badge " + standing},
                     {assumption.second},
                     {Words(absl::StrJoin(routes, ", ")), "note"}});
  }
  page.Table(table);
  NoteLeftOut(page, kMostRows, digest.assumptions.size(), "the weakest");
}

void WriteKey(Page& page) {
  const auto row = [](auto kind, const char* meaning) {
    const std::string name(Name(kind));
    return TableRow{{name, "badge " + name}, {meaning}};
  };
  page.Heading("How to read this");
  page.Table(
      {{{"Word"}, {"Meaning"}},
       row(Grade::kCertified,
           "A guarantee, with the stated probability. It needs only the "
           "assumptions that are checked or assumed."),
       row(Grade::kConditional, "A guarantee only if what was declared is true."),
       row(Grade::kEstimate, "An informed guess. It may be too low, and meets no limit."),
       row(Standing::kChecked, "shiftcert verified or enforced it."),
       row(Standing::kAssumed, "A condition of use, such as independent rows. It is not checked."),
       row(Standing::kDeclared, "The issuer's claim, which the data cannot confirm."),
       row(Standing::kRefuted, "The data contradict it."),
       {{"risk", "note"}, {"The average loss. For a classifier, the share of wrong predictions."}},
       {{"gap", "note"}, {"How much the risk exceeds the loss on the training rows."}},
       {{"excess risk", "note"}, {"How much the risk exceeds that of the best possible choice."}},
       {{"vacuous", "note"}, {"True but useless: the bound is the largest value possible."}}});
}

void WriteProvenance(Page& page, const Digest& digest) {
  std::vector<TableRow> table{{{"Role"}, {"File"}, {"SHA-256"}}};
  for (const FileHash& file : digest.files) {
    table.push_back(
        {{std::string(Name(file.role)), "note"}, {Tamed(file.name, 80)}, {file.sha256, "hash"}});
  }
  if (!digest.files.empty()) {
    page.Heading("Recorded files");
    page.Table(table);
  }
  page.Paragraph({absl::StrCat("shiftcert ", LibraryVersion(),
                               " recomputed every bound here from its recorded inputs. That shows "
                               "the arithmetic to be right, not the inputs to be true. A chart of "
                               "more than ",
                               kMostPoints, " points draws the largest of each run."),
                  "note"});
}

}  // namespace

absl::Status WriteReport(const Digest& digest, Page& page) {
  for (const Styled& paragraph : Verdict(digest)) page.Paragraph(paragraph);
  if (!digest.windows.empty()) WriteWindows(page, digest);
  if (digest.current > 0) WriteCertificates(page, digest);
  if (digest.latest_window && digest.latest_window->parts[0].basis() != nullptr) {
    SHIFTCERT_RETURN_IF_ERROR(WriteShift(page, *digest.latest_window->parts[0].basis(),
                                         "of the latest window", digest.limit));
  } else if (digest.loosest) {
    SHIFTCERT_RETURN_IF_ERROR(WriteShift(page, *digest.loosest, "of the verdict", digest.limit));
  }
  if (digest.counted_window) WriteCells(page, *digest.counted_window);
  if (!digest.windows.empty()) WriteWindowTable(page, digest);
  if (!digest.assumptions.empty()) WriteAssumptions(page, digest);
  WriteKey(page);
  WriteProvenance(page, digest);
  return absl::OkStatus();
}

}  // namespace shiftcert::cli
