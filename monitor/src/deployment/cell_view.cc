#include "deployment/cell_view.h"

#include <bit>
#include <cmath>
#include <map>

namespace shiftcert::deployment {
namespace {

// Quantiles, leaving out any that ties would make too small a cell.
std::vector<double> Cuts(std::vector<double> levels, double cell_rows) {
  std::ranges::sort(levels);
  const int64_t rows = std::ssize(levels);
  const int64_t parts = std::lround(rows / cell_rows);
  std::vector<double> cuts;
  int64_t taken = 0;
  for (int64_t part = 1; part < parts; ++part) {
    const auto [first, last] = std::ranges::equal_range(levels, levels[part * rows / parts]);
    for (const int64_t below : {first - levels.begin(), last - levels.begin()}) {
      if (2 * std::min(below - taken, rows - below) < cell_rows) continue;
      cuts.push_back(levels[below]);
      taken = below;
      break;
    }
  }
  return cuts;
}

}  // namespace

CellView CellView::Fit(std::span<const Sighting> rows, int cells) {
  CellView view;
  if (rows.empty()) return view;
  const double cell_rows = static_cast<double>(rows.size()) / cells;
  std::map<uint64_t, std::vector<double>> by_kind;
  for (const Sighting& row : rows) by_kind[row.kind].push_back(row.level);

  std::vector<uint64_t> rarest_first;
  rarest_first.reserve(by_kind.size());
  for (const auto& entry : by_kind) rarest_first.push_back(entry.first);
  std::ranges::stable_sort(rarest_first, {}, [&](uint64_t kind) { return by_kind[kind].size(); });

  // The pool takes kinds until it, and every kind left, is big enough to be a cell.
  std::vector<std::vector<double>> levels(1);
  std::map<uint64_t, int> stratum_of;
  for (const uint64_t kind : rarest_first) {
    const std::vector<double>& own = by_kind[kind];
    if (2.0 * std::min(levels[0].size(), own.size()) >= cell_rows) levels.emplace_back();
    levels.back().insert(levels.back().end(), own.begin(), own.end());
    stratum_of[kind] = std::ssize(levels) - 1;
  }
  for (const auto& [kind, stratum] : stratum_of) {
    view.kinds.push_back(kind);
    view.stratum_of_kind.push_back(stratum);
  }
  view.strata.clear();
  for (std::vector<double>& own : levels) {
    view.strata.push_back(
        {view.strata.empty() ? 0 : view.cells(), Cuts(std::move(own), cell_rows)});
  }
  return view;
}

std::optional<std::vector<int64_t>> CellView::CountClasses(
    std::span<const double> classes, std::span<const double> confidences) const {
  if (kinds.size() > 10) return std::nullopt;
  std::vector<int64_t> counts(cells());
  int64_t placed = 0;
  for (size_t k = 0; k < kinds.size(); ++k) {
    const auto kind = std::bit_cast<double>(kinds[k]);
    const Stratum& stratum = strata[stratum_of_kind[k]];
    for (size_t bin = 0; bin <= stratum.cuts.size(); ++bin) {
      const double from = bin == 0 ? 0 : stratum.cuts[bin - 1];
      const double below = bin == stratum.cuts.size() ? std::nextafter(1.0, 2) : stratum.cuts[bin];
      int64_t count = 0;
      for (size_t i = 0; i < classes.size(); ++i) {
        count += int64_t{classes[i] == kind} & int64_t{confidences[i] >= from} &
                 int64_t{confidences[i] < below};
      }
      counts[stratum.first_cell + bin] += count;
      placed += count;
    }
  }
  return placed == std::ssize(classes) ? std::optional(std::move(counts)) : std::nullopt;
}

void CellView::Recognise(std::span<const Sighting> rows) {
  std::map<uint64_t, int> stratum_of;
  for (size_t i = 0; i < kinds.size(); ++i) stratum_of[kinds[i]] = stratum_of_kind[i];
  for (const Sighting& row : rows) stratum_of.try_emplace(row.kind, 0);
  kinds.clear();
  stratum_of_kind.clear();
  for (const auto& [kind, stratum] : stratum_of) {
    kinds.push_back(kind);
    stratum_of_kind.push_back(stratum);
  }
}

}  // namespace shiftcert::deployment
