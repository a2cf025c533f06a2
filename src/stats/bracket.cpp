#include "stats/bracket.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// An ordinary call takes a few microseconds; one that takes this long was held up.
constexpr int64_t kStallNs = 50'000;
// An event that fires this close to its record call had nothing to wait for.
constexpr int64_t kPromptNs = 10'000;
// A debugger or sanitizer blocks every launch, whereas chance stalls do not come in a row.
constexpr int kBlockedStreak = 3;

}  // namespace

std::optional<int64_t> BracketCorrection::kernel_ns(const Bracket& bracket) {
  const int64_t stop_fired_ns = bracket.start_fired_ns + bracket.raw_ns;
  const bool stop_was_prompt = std::abs(stop_fired_ns - bracket.stop_recorded_ns) < kPromptNs;
  if (stop_was_prompt && bracket.stop_recorded_ns - bracket.call_returned_ns > kStallNs) {
    return std::nullopt;
  }

  const int64_t wait_ns =
      std::clamp<int64_t>(bracket.call_returned_ns - bracket.start_fired_ns, 0, bracket.raw_ns);
  if (!bracket.first_launch) {
    const bool looks_blocked = stop_was_prompt && wait_ns > kStallNs;
    blocked_in_a_row_ = looks_blocked ? std::min(blocked_in_a_row_ + 1, kBlockedStreak) : 0;
  }
  const bool blocked = launches_block_ || blocked_in_a_row_ == kBlockedStreak;
  return blocked ? bracket.raw_ns : bracket.raw_ns - wait_ns;
}

}  // namespace gtime
