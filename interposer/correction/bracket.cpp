#include "correction/bracket.hpp"

#include <algorithm>

namespace gtime {
namespace {

// A launch call takes a few microseconds, and tens with cold caches.
constexpr int64_t kStalledLaunchNs = 100'000;

int64_t submitted_ns(const Bracket& bracket) {
  return bracket.submission == Submission::during_call ? bracket.host.before_call
                                                       : bracket.host.after_call;
}

// The stop event always comes late here, so the call says more than the pair does.
Execution correct_blocking(const Bracket& bracket, const Excess& excess) {
  const HostTimestamps& host = bracket.host;
  const int64_t began_ns = std::max(host.before_call, bracket.start_fired_ns);
  const int64_t duration_ns =
      std::clamp<int64_t>(host.after_call - began_ns - excess.blocking_call_ns, 0, bracket.raw_ns);
  return {std::max(host.before_call, host.after_call - duration_ns - excess.blocking_call_ns / 2),
          duration_ns, true};
}

// If the stop event had nothing to wait for, the copy had ended by the end of its call. So a delay
// after that, which the caches that a copy has emptied make common, hides nothing.
Execution correct_waited_for(const Bracket& bracket, const Excess& excess) {
  const HostTimestamps& host = bracket.host;
  const int64_t stop_ns = bracket.stop_fired_ns();
  const bool was_done = stop_ns < host.after_stop + kPromptNs + host.stop_record_ns() / 8;
  int64_t end_ns = stop_ns - excess.when_idle_ns;
  if (was_done) end_ns = std::min(end_ns, host.after_call);
  const int64_t start_ns = std::max(
      host.before_call, bracket.start_fired_ns + excess.when_busy_ns - excess.when_idle_ns);
  const int64_t whole_ns = std::max<int64_t>(0, end_ns - start_ns);
  const Staging& staging = bracket.staging;
  const int64_t on_host_ns = staging.mib > 1 ? whole_ns / staging.mib : 0;
  return {start_ns + (staging.ends_on_host ? 0 : on_host_ns), whole_ns - on_host_ns, true};
}

}  // namespace

Execution correct(const Bracket& bracket, const Excess& excess) {
  if (bracket.submission == Submission::blocking) return correct_blocking(bracket, excess);
  if (bracket.submission == Submission::waited_for) return correct_waited_for(bracket, excess);
  const int64_t end_ns = bracket.stop_fired_ns() - excess.when_idle_ns;
  const int64_t when_busy_ns = bracket.raw_ns - excess.when_busy_ns;
  const int64_t when_idle_ns = end_ns - submitted_ns(bracket);
  const int64_t duration_ns = std::max<int64_t>(0, std::min(when_busy_ns, when_idle_ns));
  return {std::max(bracket.host.before_call, end_ns - duration_ns), duration_ns,
          when_idle_ns < when_busy_ns};
}

bool stall_hides_the_end(const Bracket& bracket, int64_t stalled_record_ns) {
  if (bracket.submission == Submission::blocking || bracket.submission == Submission::waited_for)
    return false;
  const HostTimestamps& host = bracket.host;
  const int64_t began_ns = std::max(bracket.start_fired_ns, host.before_call);
  const int64_t stop_ns = bracket.stop_fired_ns();
  const bool launch_stalled = submitted_ns(bracket) - began_ns > kStalledLaunchNs;
  // The event may have been issued at any moment of a slow record call, with a delay on either
  // side. Only one that fired too soon to hold a delay, or well after the call, can be trusted.
  const bool stop_stalled = host.stop_record_ns() > stalled_record_ns &&
                            stop_ns - std::max(began_ns, host.after_call) > stalled_record_ns;
  // The margin grows with the delay, so that an error of the clock mapping cannot pass it off as
  // the kernel's time.
  const int64_t margin_ns = kPromptNs + host.stop_record_ns() / 8;
  return (launch_stalled || stop_stalled) && stop_ns < host.after_stop + margin_ns;
}

}  // namespace gtime
