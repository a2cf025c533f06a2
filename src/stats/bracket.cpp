#include "stats/bracket.hpp"

#include <algorithm>

namespace gtime {
namespace {

// A call takes a few microseconds, and tens with cold caches; one that takes longer was held up.
constexpr int64_t kStallNs = 100'000;
// The kernel is on its way before the call returns, by this part of the call up to a limit. Both
// were fitted against CUPTI on an H100 and an H200.
constexpr int64_t kCallPerTail = 8;
constexpr int64_t kLongestTailNs = 15'000;
// An event that fires this soon after its record call had nothing to wait for.
constexpr int64_t kPromptNs = 5'000;

}  // namespace

std::optional<int64_t> work_time_ns(const Bracket& bracket) {
  const int64_t waiting_since_ns = std::max(bracket.call_began_ns, bracket.start_fired_ns);
  const int64_t call_ns = bracket.call_returned_ns - bracket.call_began_ns;
  const int64_t submitted_ns =
      bracket.call_returned_ns - std::min(call_ns / kCallPerTail, kLongestTailNs);
  const int64_t wait_ns =
      bracket.runs_during_call
          ? 0
          : std::clamp<int64_t>(submitted_ns - waiting_since_ns, 0, bracket.raw_ns);

  const int64_t stop_fired_ns = waiting_since_ns + bracket.raw_ns;
  const int64_t recording_ns = bracket.stop_recorded_ns - bracket.call_returned_ns;
  // A delay that came after the record call had issued the event cannot have held the event back.
  const bool recorded_late =
      recording_ns > kStallNs && stop_fired_ns > bracket.stop_recorded_ns - kStallNs;
  const bool ended_first = stop_fired_ns < bracket.stop_recorded_ns + kPromptNs;
  if (ended_first && (wait_ns > kStallNs || recorded_late)) return std::nullopt;
  return bracket.raw_ns - wait_ns;
}

}  // namespace gtime
