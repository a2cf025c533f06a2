#include "correction/corrector.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "vendor/stamp_kernels.hpp"

namespace gtime {
namespace {

// A poll can miss an event that fired this much earlier.
constexpr int64_t kVisibilityNs = 20'000;
// The end of a blocking call wanders by about this many empty pairs.
constexpr double kBlockingResolution = 3;
constexpr int64_t kSlowestRecordNs = 25'000;  // on any runtime, unless it is held up
constexpr int64_t kSlowestFirstRecordNs = 250'000;
// Where record calls are slow, one that takes no longer is trusted to have issued its event last,
// although it may first have ordered streams or woken a thread. A stall is some times the quickest.
constexpr int64_t kBusyRecordNs = 50'000;
constexpr int64_t kStalledRecords = 4;
constexpr int64_t kMedianStepNs = 16;
// Stamps, gates and deferred stops are issued a little differently, and set the clock only if no
// start event has.
constexpr int64_t kStaleClockNs = 50'000'000;
constexpr int64_t kSureClockNs = 1'000;
// With less work ahead of a launch, the program is still bound by the host.
constexpr int64_t kBusyStreamNs = 100'000;
// From about this long a wait, a launch's markers behave as a calibration run's do in a deep queue.
constexpr int64_t kDeepQueueNs = 1'000'000;
// A polled launch is lost if its ends are less certain than both this and a share of its time.
// Beside a launching thread, each of its two ends can lie in a poll of 4 µs.
constexpr int64_t kWidestPollNs = 10'000;
constexpr int64_t kDurationsPerPoll = 2;

// Bounds on a reading's systematic error, most of them from comparisons with CUPTI.
constexpr int64_t kStampErrorNs = 150;
constexpr int64_t kEventErrorNs = 800;
constexpr int64_t kCopyQueueErrorNs = 15'000;  // from a copy's queue back to that of kernels
constexpr int64_t kHostErrorNs = 2'000;
constexpr int64_t kColdErrorNs = 4'000;
constexpr int64_t kAssumedLatencyErrorNs = 3'000;
constexpr int64_t kDurationsPerError = 64;  // markers also change how caches and clocks behave

bool is_kernel_marker(Marker marker) { return marker == Marker::stamp || marker == Marker::gate; }

int64_t gate_opened_ns(const Reading& reading) {
  return std::max(reading.host.after_stop, reading.deferred_until_ns);
}

int64_t submitted_ns(const Reading& reading) {
  return reading.submission == Submission::at_end_of_call ? reading.host.after_call
                                                          : reading.host.before_call;
}

// A gate cannot have given up sooner after its launch.
bool was_gated(const Reading& reading) {
  return reading.start.marker == Marker::gate && reading.stop.marker != Marker::polled &&
         gate_opened_ns(reading) - reading.host.before_start < kGateLimitNs;
}

Method method_of(const Reading& reading) {
  if (was_gated(reading)) return Method::gated;
  if (is_kernel_marker(reading.start.marker) || reading.stop.marker == Marker::stamp)
    return Method::stamps;
  return reading.deferred_until_ns != 0 ? Method::deferred_event : Method::event_pair;
}

}  // namespace

int64_t Corrector::empty_pairs_ns(double count) const {
  return static_cast<int64_t>(count * static_cast<double>(empty_pair_ns()));
}

int64_t Corrector::event_excess_ns() const {
  return stamps_.has_run() ? stamps_.event_ns() : empty_pairs_ns(assumed_.excess_when_busy);
}

int64_t Corrector::stalled_record_ns() const {
  if (assumed_.has_quick_records) return kStalledRecordNs;
  return std::max(kStalledRecordNs, kStalledRecords * quickest_record_ns_.value_or(0));
}

int64_t Corrector::trusted_record_ns() const {
  return std::max(stalled_record_ns(), assumed_.has_quick_records ? 0 : kBusyRecordNs);
}

int64_t Corrector::stream_cost_ns(Marker start, Marker stop) const {
  const auto cost_ns = [&](Marker marker) -> int64_t {
    if (marker == Marker::event) return (event_excess_ns() + empty_pair_ns()) / 2;
    if (!is_kernel_marker(marker) || !stamps_.has_run()) return 0;
    return marker == Marker::gate ? kGateLingerNs + 2 * stamps_.stamp_ns() : stamps_.stamp_ns() / 2;
  };
  return cost_ns(start) + cost_ns(stop);
}

int64_t Corrector::device_ns_of(const MarkerTime& time) const {
  return is_kernel_marker(time.marker) ? stamps_.to_event_ns(time.device_ns) : time.device_ns;
}

// Offers the start marker to the clock. Returns whether it seems to have found its stream idle.
bool Corrector::renews_clock(const Reading& reading, int64_t issued_ns) {
  const HostTimestamps& host = reading.host;
  const int64_t device_ns = device_ns_of(reading.start);
  const bool follows_marker =
      last_marker_device_ns_ && std::abs(device_ns - *last_marker_device_ns_) < empty_pairs_ns(1.5);
  if (follows_marker && !last_stop_came_late_) return false;
  const bool is_event = reading.start.marker == Marker::event && !follows_marker;
  if (reading.start.marker == Marker::gate && !was_gated(reading)) return false;
  const bool is_needed = host.before_start - last_idle_event_ns_ >= kStaleClockNs ||
                         (follows_marker && !clock_.is_settled());
  if (!is_event && !is_needed) return false;
  // A slow call may have issued its marker early, but cannot have issued it late.
  if (host.start_record_ns() > trusted_record_ns() && !was_gated(reading) &&
      clock_.to_host_ns(device_ns) < issued_ns) {
    return false;
  }
  if (!clock_.fired_if_idle(device_ns, issued_ns)) return false;
  if (is_event) last_idle_event_ns_ = issued_ns;
  return true;
}

Corrector::Span Corrector::place_start(const Reading& reading) {
  const HostTimestamps& host = reading.host;
  const MarkerTime& stop = reading.stop;
  const bool has_timed_stop = stop.marker != Marker::polled;
  const int64_t stop_device_ns = has_timed_stop ? device_ns_of(stop) : 0;
  // The poll of a deferred stop is of the launch, and not of the marker.
  const bool polls_marker = has_timed_stop && reading.deferred_until_ns == 0;
  if (polls_marker) clock_.fired_before(stop_device_ns, stop.poll.finished_ns);
  if (reading.start.marker == Marker::polled) {
    if (has_timed_stop) clock_.fired_after(stop_device_ns, host.after_call);
    clock_doubt_ns_ = has_timed_stop ? clock_.doubt_ns(stop_device_ns) : 0;
    return place_polled(reading.start.poll, has_timed_stop);
  }

  const int64_t start_device_ns = device_ns_of(reading.start);
  if (reading.reuses_start) {
    clock_.fired_after(stop_device_ns, host.after_call);
    last_stop_came_late_ = false;
    last_marker_device_ns_ = stop_device_ns + reading.calibration_ns.value_or(0);
    return {clock_.to_host_ns(start_device_ns), clock_.to_host_ns(start_device_ns)};
  }
  // A fast host records two events closer together than the device can fire them.
  const int64_t held_ns = reading.has_warm_up_event
                              ? std::max<int64_t>(0, empty_pair_ns() - host.start_record_ns())
                              : 0;
  const int64_t issued_ns =
      was_gated(reading) ? gate_opened_ns(reading) + kGateLingerNs : host.before_call + held_ns;
  if (!polls_marker) clock_.fired_before(start_device_ns, stop.poll.finished_ns);
  clock_.fired_after(start_device_ns, host.before_start);
  clock_doubt_ns_ = clock_.doubt_ns(start_device_ns);
  const bool was_idle = renews_clock(reading, issued_ns);
  // However long ago the clock was set, the work began between its submission and this poll.
  if (const int64_t seen_ns = reading.start.poll.finished_ns; seen_ns != 0) {
    clock_.fired_before(start_device_ns, seen_ns);
    clock_doubt_ns_ = std::clamp<int64_t>(seen_ns - submitted_ns(reading), 0, clock_doubt_ns_);
  }
  last_marker_device_ns_.reset();
  last_stop_came_late_ = reading.stop_came_late;
  if (has_timed_stop) last_marker_device_ns_ = stop_device_ns + reading.calibration_ns.value_or(0);

  const int64_t mapped_ns = clock_.to_host_ns(start_device_ns);
  // An earlier poll was of the launch before, and says nothing of how long this marker took.
  if (reading.start.poll.pending_ns >= host.before_call) {
    const bool is_placed = reading.start.marker == Marker::event &&
                           (was_idle || clock_.doubt_ns(start_device_ns) <= kSureClockNs);
    poll_latency_.add(start_device_ns, reading.start.poll,
                      is_placed ? std::optional(mapped_ns) : std::nullopt);
  }
  if (has_timed_stop) {
    clock_.fired_after(stop_device_ns,
                       std::max(host.after_call, stop.poll.pending_ns - kVisibilityNs));
  }
  const int64_t bounded_ns = clock_.to_host_ns(start_device_ns);
  // A context's first record is slow, and the mapping would put all of it into the wait for the
  // host. But the thread may have been held up after the event, if the launch has ended too soon.
  int64_t start_ns = bounded_ns;
  if (!std::exchange(has_read_, true)) {
    const bool is_possible =
        !has_timed_stop || issued_ns + (stop_device_ns - start_device_ns) <= stop.poll.finished_ns;
    if (is_possible) start_ns = std::max(bounded_ns, issued_ns);
  } else if (!clock_.is_settled()) {
    if (host.start_record_ns() <= trusted_record_ns()) start_ns = std::max(bounded_ns, issued_ns);
  } else if (was_idle && bounded_ns == mapped_ns) {
    // The launch's own timestamps are free of the mapping's error.
    start_ns = issued_ns;
  }
  return {start_ns, start_ns};
}

// A timed event fires an empty pair later than one without timing does.
Corrector::Span Corrector::place_polled(Poll poll, bool is_beside_marker) const {
  const auto [fired_ns, doubt_ns] = poll_latency_.fired(poll.finished_ns, clock_, clock_doubt_ns_);
  const int64_t latest_ns = fired_ns + empty_pair_ns();
  const int64_t margin_ns = is_beside_marker ? doubt_ns / 2 : 0;
  return {poll.pending_ns != 0 ? latest_ns - (poll.finished_ns - poll.pending_ns) - margin_ns : 0,
          latest_ns + margin_ns};
}

std::optional<int64_t> Corrector::place_stop(const Reading& reading, int64_t start_ns) {
  const MarkerTime& stop = reading.stop;
  if (stop.marker == Marker::polled) return std::nullopt;
  const int64_t device_ns = device_ns_of(stop);
  const int64_t stop_ns = reading.start.marker == Marker::polled
                              ? clock_.to_host_ns(device_ns)
                              : start_ns + (device_ns - device_ns_of(reading.start));
  if (reading.deferred_until_ns == 0 || was_gated(reading)) return stop_ns;
  // A deferred marker that found the stream idle, or that waited for more than this launch, came
  // later than the launch's end.
  const bool was_in_time = stop.poll.pending_ns > reading.deferred_until_ns + kVisibilityNs ||
                           stop_ns > reading.deferred_until_ns + kPromptNs;
  const int64_t slack_ns = kVisibilityNs + (stop_ns - start_ns) / 100;
  if (reading.stop_came_late || !was_in_time ||
      stop_ns > stop.poll.finished_ns + slack_ns + clock_.doubt_ns(device_ns))
    return std::nullopt;
  poll_latency_.add(device_ns - empty_pair_ns(), stop.poll, std::nullopt);
  return stop_ns;
}

Excess Corrector::excess_of(const Reading& reading, bool was_queued) const {
  const Marker start = reading.start.marker;
  Excess excess{.when_busy_ns = is_kernel_marker(start) ? stamps_.stamp_ns() : event_excess_ns(),
                .when_idle_ns = empty_pairs_ns(assumed_.excess_when_idle),
                .blocking_call_ns = empty_pairs_ns(assumed_.blocking_call)};
  // A copy that fills the bus delays every marker and launch, unless the host was slower still.
  if (reading.empty_bracket_ns && was_queued) {
    const int64_t delay_ns = *reading.empty_bracket_ns - assumed_.shortest_ns - excess.when_busy_ns;
    excess.when_busy_ns += static_cast<int64_t>(
        assumed_.bus_delay * static_cast<double>(std::max<int64_t>(0, delay_ns)));
  }
  // It was on the GPU before the kernel ahead of it had ended.
  if (reading.is_programmatic && is_kernel_marker(start))
    excess.when_busy_ns = stamps_.programmatic_ns();
  if (start == Marker::polled) excess.when_busy_ns = reading.is_programmatic ? 0 : empty_pair_ns();
  return excess;
}

Bracket Corrector::bracket_of(const Reading& reading, int64_t start_ns, int64_t stop_ns) const {
  // Where a start event of its own would have fired.
  if (reading.reuses_start && reading.submission == Submission::during_call)
    start_ns = std::min(std::max(start_ns, reading.host.before_call), stop_ns);
  return {reading.host, start_ns, stop_ns - start_ns, reading.submission,
          assumed_.stages_by_mib ? reading.staging : Staging()};
}

Corrector::Result Corrector::read_timed(const Reading& reading, const Bracket& bracket) {
  const int64_t queued_ns = bracket.start_fired_ns - reading.host.before_call;
  Excess excess = excess_of(reading, queued_ns > kVisibilityNs);
  // An empty bracket has measured that too.
  if (queued_ns > kDeepQueueNs && !reading.empty_bracket_ns)
    excess.when_busy_ns += stamps_.deep_queue_delay_ns(reading.stop.marker);
  Result result{.method = method_of(reading), .raw_ns = bracket.raw_ns};
  result.stream_was_busy = bracket.start_fired_ns > reading.host.after_call + kBusyStreamNs;
  if (was_gated(reading)) {
    const int64_t duration_ns = std::max<int64_t>(0, bracket.raw_ns - excess.when_busy_ns);
    // Those after a pause are all gated, and so no fair sample of the pairs. Either stop marker
    // counts: it depends on the launch's place in the program, and so may its length.
    if (!reading.follows_pause) host_bias_.add_reference(reading.row, duration_ns);
    result.execution = {bracket.stop_fired_ns() - excess.when_idle_ns - duration_ns, duration_ns};
    result.error_ns = reading.stop.marker == Marker::stamp ? kStampErrorNs : 2 * kStampErrorNs;
    return result;
  }
  if (reading.deferred_until_ns == 0 && stall_hides_the_end(bracket, stalled_record_ns()))
    return result;
  result.execution = correct(bracket, excess);
  if (reading.reuses_start)
    result.raw_ns =
        bracket.stop_fired_ns() - std::max(bracket.start_fired_ns, reading.host.before_call);
  result.error_ns = is_kernel_marker(reading.start.marker) ? kStampErrorNs : kEventErrorNs;
  if (reading.follows_copy)
    result.error_ns += reading.empty_bracket_ns ? kHostErrorNs : kCopyQueueErrorNs;
  // Just behind other work, the host may still have held the kernel back a little.
  if (result.execution->waited_for_host || bracket.start_fired_ns <= reading.host.after_call) {
    remove_host_bias(reading, bracket, result);
  } else if (reading.start.marker == Marker::stamp && !reading.is_programmatic) {
    remove_late_start(reading, result);
  }
  if (reading.follows_pause) result.error_ns += kColdErrorNs;
  return result;
}

void Corrector::remove_host_bias(const Reading& reading, const Bracket& bracket, Result& result) {
  result.error_ns = kHostErrorNs;
  if (reading.submission != Submission::at_end_of_call || assumed_.shortest_ns == 0) return;
  int64_t& duration_ns = result.execution->duration_ns;
  const bool is_upper_bound =
      reading.deferred_until_ns == 0 &&
      bracket.stop_fired_ns() < reading.host.after_stop + empty_pair_ns() / 2;
  const std::optional<ReadingBias::Corrected> corrected =
      reading.is_kernel ? host_bias_.correct(reading.row, duration_ns, is_upper_bound)
                        : std::nullopt;
  if (corrected) {
    duration_ns = std::min(corrected->duration_ns, result.raw_ns);
    result.error_ns = kStampErrorNs + corrected->error_ns;
  } else if (is_upper_bound) {
    // The middle of what is possible errs least.
    duration_ns = (duration_ns + std::min(duration_ns, assumed_.shortest_ns)) / 2;
  }
}

void Corrector::remove_late_start(const Reading& reading, Result& result) {
  int64_t& duration_ns = result.execution->duration_ns;
  const bool is_short = duration_ns < kSpacersBelowNs;
  // An event behind the kernel is as late with them as without.
  if (reading.has_spacer_kernels && reading.stop.marker == Marker::stamp) {
    if (is_short) late_start_.add_reference(reading.row, duration_ns);
    return;
  }
  const auto corrected = is_short ? late_start_.correct(reading.row, duration_ns, false)
                                  : late_start_.correct_as_usual(duration_ns);
  if (corrected) duration_ns = std::min(corrected->duration_ns, result.raw_ns);
  result.error_ns = corrected ? result.error_ns + corrected->error_ns : kMaxLateStartNs;
}

Corrector::Result Corrector::read_polled(const Reading& reading, Span start,
                                         std::optional<int64_t> stop_ns) const {
  const HostTimestamps& host = reading.host;
  Result result{.loss = Reason::end_not_seen, .method = Method::polled, .error_ns = kHostErrorNs};
  // The thread did not come back before its gate gave up.
  if (reading.start.marker == Marker::gate) result.loss = Reason::stalled;
  Span stop = stop_ns ? Span{*stop_ns, *stop_ns}
                      : place_polled(reading.stop.poll, reading.start.marker != Marker::polled);
  if (!stop_ns && reading.stop.marker != Marker::polled)
    stop.latest_ns = std::min(stop.latest_ns, clock_.to_host_ns(device_ns_of(reading.stop)));
  // A copy or a graph that had ended when its call returned. The call is in any reading of these.
  const bool runs_in_call =
      reading.staging.ends_on_host || reading.submission == Submission::during_call;
  if (runs_in_call && reading.stop.poll.pending_ns < host.after_call &&
      (reading.staging.ends_on_host ||
       reading.stop.poll.finished_ns < host.after_call + kVisibilityNs)) {
    stop.earliest_ns = stop.latest_ns =
        std::min(stop.latest_ns, place_polled({0, host.after_call}, false).latest_ns);
    result.error_ns += reading.staging.ends_on_host ? 0 : host.call_ns();
  }
  // Until the launch was submitted, it does not matter when the work before it ended.
  start.earliest_ns = std::min(std::max(start.earliest_ns, submitted_ns(reading)), start.latest_ns);
  const int64_t began_ns = std::max(start.middle_ns(), submitted_ns(reading));
  stop.latest_ns = std::max(stop.latest_ns, start.middle_ns());
  stop.earliest_ns = std::min(std::max(stop.earliest_ns, began_ns), stop.latest_ns);

  result.stop_ns = stop.middle_ns();
  // An event that fired between the two polls has almost surely waited for just this launch.
  if (reading.next_start_ns && reading.start.marker != Marker::polled) {
    const int64_t next_ns =
        start.middle_ns() + *reading.next_start_ns - device_ns_of(reading.start);
    if (next_ns >= stop.earliest_ns && next_ns <= stop.latest_ns)
      result.stop_ns = stop.latest_ns = next_ns;
  }
  const Bracket bracket = bracket_of(reading, start.middle_ns(), result.stop_ns);
  result.raw_ns = bracket.raw_ns;
  result.stream_was_busy = start.middle_ns() > host.after_call + kBusyStreamNs;
  // A call that was held up may have submitted the work at any moment.
  const bool was_held_up = reading.submission == Submission::at_end_of_call &&
                           !result.stream_was_busy && stop.earliest_ns <= host.after_call &&
                           host.call_ns() > kGateLimitNs;
  // A graph's reading is never surer than its call is long.
  const int64_t graph_call_ns = reading.submission == Submission::during_call ? host.call_ns() : 0;
  const int64_t widest_ns =
      std::max({kWidestPollNs, graph_call_ns, (stop.earliest_ns - began_ns) / kDurationsPerPoll});
  // Polls tend to follow the ends, so their doubt need not average out.
  result.error_ns += (start.width_ns() + stop.width_ns()) / 2;
  if (!poll_latency_.is_measured()) result.error_ns += kAssumedLatencyErrorNs;
  if (start.width_ns() + stop.width_ns() <= widest_ns && !was_held_up)
    result.execution = correct(bracket, excess_of(reading, result.stream_was_busy));
  return result;
}

void Corrector::learn_from_pair(const Reading& reading, int64_t stop_ns) {
  if (reading.calibration_ns)
    calibrator_.add_reading(*reading.calibration_ns, reading.after_calibration_ns <= stop_ns);
  if (reading.start.marker != Marker::event || reading.reuses_start ||
      reading.deferred_until_ns != 0)
    return;
  const int64_t record_ns = reading.host.stop_record_ns();
  quickest_record_ns_ = std::min(
      {quickest_record_ns_.value_or(kSlowestRecordNs), reading.host.start_record_ns(), record_ns});
  usual_stop_record_ns_ +=
      std::clamp(record_ns - usual_stop_record_ns_, -kMedianStepNs, kMedianStepNs);
}

Corrector::Result Corrector::read(const Reading& reading) {
  if (reading_recorder.launch != nullptr) reading_recorder.launch(reading);
  const bool has_stamp =
      is_kernel_marker(reading.start.marker) || is_kernel_marker(reading.stop.marker);
  if (has_stamp && !stamps_.has_run()) return {.loss = Reason::event_failed};
  // With no clock mapping yet, nothing tells on which side of its marker a call was held up.
  const bool is_first_held_up = !has_read_ && assumed_.has_quick_records &&
                                reading.start.marker != Marker::polled &&
                                reading.host.start_record_ns() > kSlowestFirstRecordNs;

  if (reading.latency_probe.finished_ns != 0) poll_latency_.add_round_trip(reading.latency_probe);
  const Span start = place_start(reading);
  const std::optional<int64_t> stop_ns = place_stop(reading, start.middle_ns());
  Result result;
  if (stop_ns && reading.start.marker != Marker::polled) {
    result = read_timed(reading, bracket_of(reading, start.middle_ns(), *stop_ns));
    result.stop_ns = *stop_ns;
    // Only now, or the first pair's slow records would pass for usual.
    learn_from_pair(reading, *stop_ns);
  } else {
    result = read_polled(reading, start, stop_ns);
  }
  if (is_first_held_up) result.execution.reset();
  // A call that blocks is as long as its graph.
  if (result.execution && reading.submission == Submission::during_call && !launches_block_ &&
      replay_delays_.holds_delay(reading.row, reading.host, *result.execution)) {
    result.execution.reset();
    result.loss = Reason::stalled;
  }
  if (!result.execution) return result;
  int64_t& duration_ns = result.execution->duration_ns;
  // A stamp and an event are on two clocks, so a raw reading can be negative.
  duration_ns = std::max<int64_t>(0, duration_ns);
  // The markers of a tiny memset or copy cost less than was taken out, and polls are too coarse.
  if (result.method == Method::polled) {
    duration_ns = std::max(duration_ns, assumed_.shortest_ns);
  } else if (!reading.is_kernel) {
    duration_ns = std::max(duration_ns, std::min(assumed_.shortest_ns, result.raw_ns));
  }
  result.raw_ns = std::max(result.raw_ns, duration_ns);
  result.error_ns += duration_ns / kDurationsPerError + (has_stamp ? stamps_.coarse_step_ns() : 0);
  return result;
}

void Corrector::calibrate(const CalibrationReading& run) {
  if (reading_recorder.calibration != nullptr) reading_recorder.calibration(run);
  stamps_.add(run);
}

Calibration Corrector::calibration() const {
  // A kernel that ends before the host has recorded the stop event reads as long as that took.
  const int64_t resolution_ns = std::max({empty_pairs_ns(launches_block_ ? kBlockingResolution : 1),
                                          usual_stop_record_ns_, quickest_record_ns_.value_or(0)});
  return {.samples = calibrator_.samples(),
          .empty_pair_ns = empty_pair_ns(),
          .fixed_ns = event_excess_ns(),
          .resolution_ns = resolution_ns,
          .is_measured = stamps_.has_run(),
          .stamp_ns = stamps_.has_run() ? stamps_.stamp_ns() : 0};
}

}  // namespace gtime
