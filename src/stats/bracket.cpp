#include "stats/bracket.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// A launch call takes a few microseconds, and tens with cold caches.
constexpr int64_t kStalledLaunchNs = 100'000;
// What a call takes beyond these is a wait, which says nothing of its tail.
constexpr int64_t kColdRecordNs = 6'000;
constexpr int64_t kWarmRecordNs = 3'000;
constexpr int64_t kLongestLaunchTailNs = 10'000;
// An event that fires this soon after its record call had nothing to wait for.
constexpr int64_t kPromptNs = 2'000;

int64_t scaled(int64_t ns, double factor) {
  return static_cast<int64_t>(static_cast<double>(ns) * factor);
}

int64_t record_tail_ns(int64_t record_ns, const BracketFit& fit) {
  return scaled(std::min(record_ns, kColdRecordNs), fit.record_tail);
}

int64_t submitted_ns(const Bracket& bracket, const BracketFit& fit) {
  const HostTimestamps& host = bracket.host;
  if (bracket.submission == Submission::during_call) return host.before_call;
  return host.after_call - std::min(scaled(host.call_ns(), fit.launch_tail), kLongestLaunchTailNs);
}

bool stall_hides_the_end(const Bracket& bracket, int64_t submitted) {
  const HostTimestamps& host = bracket.host;
  const int64_t stop_ns = bracket.start_fired_ns + bracket.raw_ns;
  const bool launch_stalled =
      submitted - std::max(bracket.start_fired_ns, host.before_call) > kStalledLaunchNs;
  // A delay that came after the record call had issued the stop event cannot have held it back. The
  // margins grow with the delay, so that an error of the clock mapping cannot pass it off as time.
  const int64_t delay_ns = host.stop_record_ns();
  const bool stop_stalled = delay_ns > bracket.stalled_record_ns &&
                            stop_ns > host.after_stop - delay_ns / 2 &&
                            stop_ns < host.after_stop + kPromptNs + delay_ns / 8;
  return stop_stalled || (launch_stalled && stop_ns < host.after_stop + kPromptNs);
}

bool ended_before_stop_came(const Bracket& bracket, const BracketFit& fit, int64_t empty_pair_ns) {
  const HostTimestamps& host = bracket.host;
  const int64_t issued_ns = host.after_stop - record_tail_ns(host.stop_record_ns(), fit);
  return bracket.submission == Submission::at_end_of_call &&
         std::abs(bracket.start_fired_ns + bracket.raw_ns - issued_ns) <
             scaled(empty_pair_ns, fit.unhindered_stop);
}

// The stop event always comes late here, so the call says more than the pair does.
Execution correct_blocking(const Bracket& bracket, const BracketFit& fit, int64_t empty_pair_ns) {
  const HostTimestamps& host = bracket.host;
  const int64_t record_ns = std::min(host.stop_record_ns(), kWarmRecordNs);
  const int64_t excess_ns =
      scaled(empty_pair_ns, fit.blocking_call) + scaled(record_ns, fit.blocking_call_records);
  const int64_t began_ns = std::max(host.before_call, bracket.start_fired_ns);
  const int64_t duration_ns =
      std::clamp<int64_t>(host.after_call - began_ns - excess_ns, 0, bracket.raw_ns);
  return {std::max(host.before_call, host.after_call - duration_ns - excess_ns / 2), duration_ns};
}

// If the stop event had nothing to wait for, the copy had ended by the end of its call. So a delay
// after that, which the caches that a copy has emptied make common, hides nothing.
Execution correct_waited_for(const Bracket& bracket, const BracketFit& fit, int64_t empty_pair_ns) {
  const HostTimestamps& host = bracket.host;
  const int64_t stop_ns = bracket.start_fired_ns + bracket.raw_ns;
  const bool was_done = stop_ns < host.after_stop + kPromptNs + host.stop_record_ns() / 8;
  int64_t end_ns = stop_ns - scaled(empty_pair_ns, fit.excess_when_idle);
  if (was_done) end_ns = std::min(end_ns, host.after_call);
  const int64_t start_ns = std::max(
      host.before_call,
      bracket.start_fired_ns + scaled(empty_pair_ns, fit.excess_when_busy - fit.excess_when_idle));
  const int64_t whole_ns = std::max<int64_t>(0, end_ns - start_ns);
  const Staging& staging = bracket.staging;
  const int64_t on_host_ns = fit.stages_by_mib && staging.mib > 1 ? whole_ns / staging.mib : 0;
  return {start_ns + (staging.ends_on_host ? 0 : on_host_ns), whole_ns - on_host_ns};
}

}  // namespace

int64_t start_issued_ns(const HostTimestamps& host, const BracketFit& fit) {
  return host.before_call - record_tail_ns(host.start_record_ns(), fit);
}

std::optional<Execution> correct(const Bracket& bracket, const BracketFit& fit,
                                 int64_t empty_pair_ns) {
  if (bracket.submission == Submission::blocking) {
    return correct_blocking(bracket, fit, empty_pair_ns);
  }
  if (bracket.submission == Submission::waited_for)
    return correct_waited_for(bracket, fit, empty_pair_ns);
  const int64_t submitted = submitted_ns(bracket, fit);
  if (stall_hides_the_end(bracket, submitted)) return std::nullopt;
  const int64_t stop_ns = bracket.start_fired_ns + bracket.raw_ns;
  const int64_t end_ns = stop_ns - scaled(empty_pair_ns, fit.excess_when_idle);
  const int64_t behind_other_work_ns = bracket.raw_ns - scaled(empty_pair_ns, fit.excess_when_busy);
  int64_t duration_ns = std::max<int64_t>(0, std::min(behind_other_work_ns, end_ns - submitted));
  const int64_t start_ns = std::max(bracket.host.before_call, end_ns - duration_ns);
  // Then the reading is only an upper bound, and the middle of what is possible errs least.
  if (ended_before_stop_came(bracket, fit, empty_pair_ns)) {
    duration_ns =
        (duration_ns + std::min(duration_ns, scaled(empty_pair_ns, fit.empty_kernel))) / 2;
  }
  return Execution{start_ns, duration_ns};
}

}  // namespace gtime
