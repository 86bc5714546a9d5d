#include "deployment/state.h"

#include <utility>

#include "deployment/archive.h"
#include "deployment/soundness.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::deployment {

void Fields(auto& archive, State& s) {
  archive(s.setup, s.replicas, s.counters, s.history, s.open, s.bookmark);
}

namespace {

constexpr char kKind[] = "shiftcert.monitor_state";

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
