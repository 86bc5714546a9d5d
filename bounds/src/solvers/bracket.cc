#include "solvers/bracket.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace shiftcert::bounds {
namespace {

constexpr size_t kKeptChannels = 64;

}  // namespace

void Bracket::SetBudget(double budget) {
  budget_ = budget;
  upper_ = kInfinity;
  lower_ = -kInfinity;
  for (const Line& line : lines_) upper_ = std::min(upper_, line.intercept + line.slope * budget);
  // The first channel uses no information, so it is always worth keeping.
  if (channels_.size() > kKeptChannels) {
    channels_.erase(channels_.begin() + 1, channels_.end() - kKeptChannels / 2);
  }
  for (size_t i = 0; i < channels_.size(); ++i) Mix(i);
}

void Bracket::AddLine(double intercept, double slope) {
  if (!std::isfinite(intercept + slope)) return;
  lines_.push_back({intercept, RoundUp(slope)});
  upper_ = std::min(upper_, intercept + lines_.back().slope * budget_);
}

void Bracket::AddChannel(double gain, double information, Vector slacks) {
  if (!std::isfinite(gain + information + slacks.sum())) return;
  channels_.push_back({gain, std::max(0.0, information), std::move(slacks)});
  Mix(channels_.size() - 1);
}

bool Bracket::IsFeasible(const Channel& channel) const {
  return channel.information <= budget_ && (channel.slacks.array() >= 0).all();
}

void Bracket::Mix(size_t index) {
  const bool feasible = IsFeasible(channels_[index]);
  if (feasible) lower_ = std::max(lower_, channels_[index].gain);
  for (size_t other = 0; other < index; ++other) {
    const Channel& inside = channels_[feasible ? index : other];
    const Channel& outside = channels_[feasible ? other : index];
    if (outside.gain <= lower_ || !IsFeasible(inside)) continue;
    // Information is convex in the channel, so a mixture uses no more than the mixed amounts.
    double share = 1;
    const auto limit = [&share](double room, double other_room) {
      if (other_room < 0) share = std::min(share, room / (room - other_room));
    };
    limit(budget_ - inside.information, budget_ - outside.information);
    for (Index k = 0; k < inside.slacks.size(); ++k) limit(inside.slacks[k], outside.slacks[k]);
    lower_ = std::max(lower_, inside.gain + share * (outside.gain - inside.gain));
  }
}

}  // namespace shiftcert::bounds
