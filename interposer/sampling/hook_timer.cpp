#include "sampling/hook_timer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"

namespace gtime {
namespace {

constexpr uint32_t kLaunchesPerSample = 64;
// Past this the thread was interrupted.
constexpr double kMaxOwnNs = 1'500;
constexpr double kPauseNs = 10'000'000;

}  // namespace

HookTimer::HookTimer(double ns_per_tick)
    : max_own_ticks_(static_cast<int64_t>(std::ceil(kMaxOwnNs / ns_per_tick))),
      pause_ticks_(static_cast<int64_t>(kPauseNs / ns_per_tick)) {}

int64_t HookTimer::own_ticks_since(int64_t entered_ticks) const {
  return std::clamp<int64_t>(read_ticks() - entered_ticks, 0, max_own_ticks_);
}

void HookTimer::end(int64_t entered_ticks, bool was_known, Random& random) {
  if (gap_began_ticks_ != 0) {
    const int64_t gap_ticks = entered_ticks - std::exchange(gap_began_ticks_, 0);
    if (gap_ticks > 0 && gap_ticks < pause_ticks_) gap_ticks_ += gap_ticks;
    ++gaps_;
    countdown_ = 1 + random.below(2 * kLaunchesPerSample);
    return;
  }
  countdown_ = 1;
  gap_began_ticks_ = entered_ticks;
  const int64_t library_ticks = std::exchange(library_ticks_, 0);
  if (!was_known) return;
  own_ticks_ += own_ticks_since(entered_ticks) + library_ticks;
  ++launches_;
}

HookTimer::Sums HookTimer::take() {
  if (launches_ == 0 && gaps_ == 0) return {};
  return {own_ticks_.exchange(0), launches_.exchange(0), gap_ticks_.exchange(0), gaps_.exchange(0)};
}

}  // namespace gtime
