#include "stats/bracket.hpp"

#include <algorithm>

namespace gtime {
namespace {

// A launch call takes a few microseconds, and tens with cold caches; recording an event takes one,
// and up to ten. A call that takes longer than these was held up.
constexpr int64_t kStalledLaunchNs = 100'000;
constexpr int64_t kStalledRecordNs = 25'000;
constexpr int64_t kColdRecordNs = 10'000;
// The kernel is on its way before the call returns, by this part of the call up to a limit. Both
// were fitted against CUPTI on an H100 and an H200.
constexpr int64_t kCallPerTail = 8;
constexpr int64_t kLongestTailNs = 15'000;
// An event that fires this soon after its record call had nothing to wait for.
constexpr int64_t kPromptNs = 5'000;

int64_t submitted_ns(const Bracket& bracket) {
  if (bracket.runs_during_call) return bracket.call_began_ns;
  const int64_t call_ns = bracket.call_returned_ns - bracket.call_began_ns;
  return bracket.call_returned_ns - std::min(call_ns / kCallPerTail, kLongestTailNs);
}

}  // namespace

std::optional<int64_t> work_time_ns(const Bracket& bracket) {
  // The clock mapping can place an event as early as the start of its record call, but an ordinary
  // call issues the event as it ends.
  const int64_t issued_ns =
      std::min(bracket.call_began_ns, bracket.start_recording_ns + kColdRecordNs);
  const int64_t start_ns = std::max(issued_ns, bracket.start_fired_ns);
  const int64_t stop_ns = start_ns + bracket.raw_ns;

  const int64_t submitted = submitted_ns(bracket);
  const bool launch_stalled =
      submitted - std::max(start_ns, bracket.call_began_ns) > kStalledLaunchNs;
  // A delay that came after the record call had issued the stop event cannot have held it back.
  const bool stop_stalled =
      bracket.stop_recorded_ns - bracket.call_returned_ns > kStalledRecordNs &&
      stop_ns > bracket.stop_recorded_ns - kStalledRecordNs;
  const bool ended_first = stop_ns < bracket.stop_recorded_ns + kPromptNs;
  if (ended_first && (launch_stalled || stop_stalled)) return std::nullopt;
  return std::clamp<int64_t>(stop_ns - submitted, 0, bracket.raw_ns);
}

}  // namespace gtime
