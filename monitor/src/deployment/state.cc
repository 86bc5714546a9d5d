#include "deployment/state.h"

#include <algorithm>
#include <utility>

#include "deployment/archive.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::deployment {

void Fields(auto& archive, State& s) {
  archive(s.setup, s.replicas, s.counters, s.history, s.open, s.bookmark);
}

namespace {

constexpr char kKind[] = "shiftcert.monitor_state";

bool IsSound(const Baseline& baseline) {
  const CellView& view = baseline.view;
  int64_t cells = 0;
  for (const CellView::Stratum& stratum : view.strata) {
    if (stratum.first_cell != cells) return false;
    cells += 1 + std::ssize(stratum.cuts);
  }
  return cells > 0 && cells == std::ssize(baseline.cells) &&
         view.kinds.size() == view.stratum_of_kind.size() &&
         std::ranges::all_of(view.stratum_of_kind,
                             [&](int at) { return at >= 0 && at < std::ssize(view.strata); });
}

// The checksum catches accidents. This keeps a file from elsewhere from indexing out of range.
bool IsSound(const State& state) {
  const Setup& setup = state.setup;
  if (!CheckOptions(setup.options).ok() || std::ssize(setup.baselines) != setup.slices() ||
      std::ssize(state.history.memories) != setup.slices() || state.history.forgotten < 0 ||
      state.counters.unplaced_rows < 0 ||
      !std::ranges::all_of(setup.baselines, [](const Baseline& b) { return IsSound(b); })) {
    return false;
  }
  const Window empty = Window::Empty(setup, "");
  const auto cells = [](const Tally& tally) { return tally.cells.size(); };
  const auto in_shape = [&](const Window& window) {
    for (const Draw& draw : window.draws) {
      for (const auto& [hash, row] : draw) {
        if (row.slice < 0 || row.slice >= setup.slices()) return false;
      }
    }
    return window.lost.size() == empty.lost.size() && std::ranges::min(window.lost) >= 0 &&
           window.draws.size() == empty.draws.size() &&
           std::ranges::equal(window.tallies, empty.tallies, {}, cells, cells);
  };
  return std::ranges::all_of(state.history.windows, in_shape) &&
         std::ranges::all_of(state.open, in_shape);
}

}  // namespace

std::string_view Difference(const Setup& a, const Setup& b) {
  if (a.options.audit != b.options.audit) return "audit plan";
  if (Encode(a.options) != Encode(b.options)) return "options or segments";
  return a.reference_hash != b.reference_hash ? "reference" : "";
}

State State::Fresh(Setup setup) {
  History history = History::Empty(setup);
  return {std::move(setup),
          {AuditPlan::RandomKey()[0]},
          {.last_close_time = Now()},
          std::move(history)};
}

absl::StatusOr<State> State::Load(const std::filesystem::path& path) {
  SHIFTCERT_ASSIGN_OR_RETURN(State state, LoadStored<State>(path, kKind));
  if (!IsSound(state)) return Damaged(path);
  return state;
}

absl::Status State::Save(const std::filesystem::path& path) const {
  return WriteStored(path, kKind, Encode(*this));
}

}  // namespace shiftcert::deployment
