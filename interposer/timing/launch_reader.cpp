#include "timing/launch_reader.hpp"

#include <algorithm>
#include <utility>

#include "markers/device_queues.hpp"
#include "os/host.hpp"
#include "results/row_tag.hpp"

namespace gtime {
namespace {

// The empty pair is measured again this often, since a GPU's clocks change with its load.
constexpr uint32_t kLaunchesPerCalibration = 256;
constexpr uint32_t kLaunchesPerCalibrationAtFirst = 8;
// A marker's call that takes longer waits for the GPU or the scheduler, as the launch would have.
constexpr int64_t kLongestMarkerCostNs = 20'000;
// The markers' calls also evict the program's code and data, which it pays for after the hook.
constexpr int64_t kMarkersPerEviction = 2;
// From an event's record call until the host sees that it has fired on an idle stream.
constexpr int64_t kEventTripNs = 5'000;
// More than this, after a long pause, and stamps can no longer be set beside events.
constexpr int64_t kMaxRoundingNs = 300;
constexpr int64_t kPollWhileReadingNs = 4'000;
constexpr int64_t kQueueNoiseNs = 10'000;
constexpr uint8_t kMissedGates = 2;
// Any launch takes this much of a stream's time.
constexpr int64_t kShortestLaunchNs = 2'000;
// By then another thread has handed over the launch whose stop is the next one's start.
constexpr int64_t kHandOverNs = 1'000'000'000;

// For a stream's oldest unfinished launch.
void note_blocked_queue(const TimedLaunch& launch) {
  if (launch.engine != CopyEngine::none) return;
  StreamState& stream = *launch.stream_state;
  const bool is_by_program =
      static_cast<int32_t>(stream.blocked_position.load(kRelaxed) - launch.position) >= 0;
  if (is_by_program || launch.stop_marker == Marker::event)
    stream.device.note_blocked_queue(!is_by_program);
}

void note_pending(StreamQueue& queue, TimedLaunch& launch, int64_t asked_ns, PollResult& polled) {
  queue.pending_ns = asked_ns;
  StreamState& stream = *launch.stream_state;
  stream.device.note_busy(stream, *launch.row_state, launch.engine != CopyEngine::none);
  note_blocked_queue(launch);
  stream.backlog.note_reached(launch.queued_ns, asked_ns);
  polled.pending_since_ns =
      std::min(polled.pending_since_ns.value_or(asked_ns), launch.timestamps.before_start);
  PollResult::StreamProgress progress{launch.stream, launch.position, Progress::pending};
  if (launch.start_marker == Marker::event) progress.start = launch.start;
  if (launch.start_marker == Marker::polled) progress.start = launch.ready;
  progress.has_started = launch.start_marker == Marker::previous ||
                         (progress.start == nullptr && launch.slots[0].time_ns != 0);
  polled.progress.push_back(progress);
}

void note_duration(RowState& row, int64_t duration_ns) {
  if (row.times.load(kRelaxed) < UINT8_MAX) ++row.times;
  // It falls at once and rises slowly, since too deep a backlog does harm and too shallow none.
  const int64_t typical_ns = row.typical_ns.load(kRelaxed);
  const int64_t next_ns =
      typical_ns == 0 || duration_ns < typical_ns / 2
          ? duration_ns
          : typical_ns + (std::min(duration_ns, 2 * typical_ns) - typical_ns) / 4;
  // The launching threads keep the cache line unless it matters.
  if (typical_ns == 0 || std::abs(next_ns - typical_ns) > typical_ns / 16)
    row.typical_ns.store(std::max(kShortestLaunchNs, next_ns), kRelaxed);
}

}  // namespace

EventSpan read_span(Vendor& vendor, EventHandle start, EventHandle stop) {
  // A query holds up the program's launches in the driver, and asking for a time does not.
  EventSpan span{.ns = vendor.elapsed_ns(start, stop)};
  if (span.ns) return span;
  span.asked_ns = monotonic_now_ns();
  span.progress = vendor.query(stop);
  if (span.progress == Progress::finished) span.ns = vendor.elapsed_ns(start, stop);
  return span;
}

void LaunchReader::follow(TimedLaunch& launch) {
  StreamQueue& queue = streams_[launch.stream_uid];
  if (queue.oldest() == nullptr) busy_.push_back(&queue);
  queue.push(launch);
  ++unread_;
  if (launch.has_done_event) ++unread_with_done_event_;
  moved_ns_ = std::max(moved_ns_, launch.timestamps.after_stop);
}

bool LaunchReader::poll() {
  bool has_moved = false;
  for (StreamQueue* queue : busy_) has_moved = queue->poll(vendor_).value_or(false) || has_moved;
  polled_ns_ = monotonic_now_ns();
  if (has_moved) moved_ns_ = polled_ns_;
  return std::ranges::any_of(busy_, &StreamQueue::has_unseen);
}

std::optional<int64_t> LaunchReader::needs_polling() const {
  const int64_t now_ns = monotonic_now_ns();
  const auto needs_it = [&](const StreamQueue* queue) { return queue->needs_polling(now_ns); };
  return std::ranges::any_of(busy_, needs_it) ? std::optional(moved_ns_) : std::nullopt;
}

void LaunchReader::read_calibrations(PollResult& polled) {
  polled.other_cost_ns +=
      stamps_.read_calibrations([&](EventHandle& event) { return clock_.take_time_of(event); },
                                [&](CalibrationReading run) {
                                  run.rounding_ns = clock_.take_rounding_ns();
                                  corrector_.calibrate(run);
                                  if (corrector_.stamps().has_coarse_timer())
                                    stamps_.note_coarse_timer();
                                });
}

void LaunchReader::read_finished(PollResult& polled) {
  if (is_idle()) return;
  const RelaxedCaptureMode relaxed(vendor_);
  TimedLaunch* freed = nullptr;
  is_polling_ = needs_polling().has_value();
  // The earliest launch first: it is the likeliest to have found the GPU idle, and sets the clock.
  std::ranges::sort(
      busy_, {}, [](const StreamQueue* queue) { return queue->oldest()->timestamps.before_start; });
  for (StreamQueue* queue : busy_) read_stream(*queue, polled, freed);
  std::erase_if(busy_, [](const StreamQueue* queue) { return queue->oldest() == nullptr; });
  pool_.give_back(freed);
  front_end_.find_waits(corrector_.front_end_gap_ns(), [&](size_t timed, FrontEnd::Wait wait) {
    polled.timed[timed].entry.duration_ns -= wait.ns;
    polled.timed[timed].error_ns += wait.error_ns;
  });
  concurrency_.evaluate(polled);
  if (clock_.rounding_ns() > kMaxRoundingNs) stamps_.note_stale();
  const int64_t now_ns = monotonic_now_ns();
  if (freed != nullptr) moved_ns_ = now_ns;
  if (now_ns - pruned_ns_ < kHandOverNs) return;
  pruned_ns_ = now_ns;
  std::erase_if(streams_, [&](const auto& entry) {
    return entry.second.oldest() == nullptr && now_ns - entry.second.read_ns > kHandOverNs;
  });
}

EventSpan LaunchReader::check_markers(StreamQueue& queue, TimedLaunch& launch) {
  const Marker start = launch.start_marker;
  if (start == Marker::event && !launch.has_done_event)
    return read_span(vendor_, launch.start, launch.stop);
  const EventSpan pending{.progress = Progress::pending, .asked_ns = monotonic_now_ns()};
  if (launch.has_done_event && launch.stop_poll.finished_ns == 0) {
    if (!queue.poll(vendor_)) return {.progress = Progress::failed};
    if (launch.stop_poll.finished_ns == 0) return pending;
  }
  if (launch.has_done_event && !launch.stream_state->device.deferred.try_leave_to_polling(launch))
    return pending;
  const bool awaits_previous = start == Marker::previous &&
                               queue.last_position != launch.previous_position &&
                               pending.asked_ns - launch.timestamps.after_stop < kHandOverNs;
  if (awaits_previous) return pending;
  const Marker stop = launch.stop_marker;
  if (stop == Marker::polled || (stop == Marker::stamp && launch.slots[1].time_ns != 0)) return {};
  if (stop == Marker::event && clock_.time_of(launch.stop)) return {};
  const Progress progress = vendor_.query(stop == Marker::event ? launch.stop : launch.done);
  const bool awaits_stamp =
      stop == Marker::stamp && progress == Progress::finished && launch.slots[1].time_ns == 0;
  return awaits_stamp ? pending : EventSpan{.progress = progress, .asked_ns = pending.asked_ns};
}

void LaunchReader::read_stream(StreamQueue& queue, PollResult& polled, TimedLaunch*& freed) {
  bool has_progress = false;
  while (TimedLaunch* launch = queue.oldest()) {
    const auto [progress, pair_ns, asked_ns] = check_markers(queue, *launch);
    if (progress == Progress::pending) return note_pending(queue, *launch, asked_ns, polled);
    if (launch->may_load_code) polled.loads.push_back({launch->row, launch->timestamps.call_ns()});
    if (progress == Progress::failed) {
      launch->stream_state->device.deferred.withdraw(*launch);
      polled.failed_event = launch->has_done_event ? launch->done : launch->stop;
      polled.lost.push_back({launch->row, Reason::fault});
    } else {
      // Only the latest matters.
      if (!std::exchange(has_progress, true)) polled.progress.emplace_back();
      polled.progress.back() = {launch->stream, launch->position};
      // Those that ran ahead of this launch may be needed for it.
      if (stamps_.has_pending_calibration()) read_calibrations(polled);
      const std::optional<Reading> reading = take_reading(queue, *launch, pair_ns);
      if (reading && !launch->spoilt) {
        report(*launch, *reading, polled);
      } else {
        polled.costs.push_back(cost_of(*launch, {}));
        polled.lost.push_back({launch->row, launch->spoilt.value_or(Reason::event_failed)});
      }
    }
    launch->stream_state->queued_markers.note_read(launch->position);
    queue.pop();
    if (queue.oldest() == nullptr) launch->stream_state->backlog.clear();
    --unread_;
    if (launch->submission == Submission::during_call) --launch->stream_state->unread_replays;
    if (launch->has_done_event) --unread_with_done_event_;
    recycle_calibration_event(*launch);
    // Reading a poll's worth of launches would otherwise leave the next ends unseen.
    if (is_polling_ && queue.read_ns - polled_ns_ > kPollWhileReadingNs) poll();
    launch->next = std::exchange(freed, launch);
  }
}

std::optional<Reading> LaunchReader::take_reading(StreamQueue& queue, TimedLaunch& launch,
                                                  std::optional<int64_t> pair_ns) {
  queue.read_ns = monotonic_now_ns();
  Reading reading{.row = without_tag(launch.row),
                  .stream = launch.stream,
                  .host = launch.timestamps,
                  .submission = launch.submission,
                  .staging = launch.staging,
                  .is_kernel = launch.is_kernel(),
                  .is_programmatic = launch.is_programmatic,
                  .has_warm_up_event = launch.has_warm_up_event,
                  .has_spacer_kernels = launch.has_spacer_kernels,
                  .follows_pause = launch.follows_pause,
                  .follows_copy = launch.follows_copy,
                  .empty_bracket_ns = launch.has_empty_bracket
                                          ? vendor_.elapsed_ns(launch.before_empty, launch.start)
                                          : std::nullopt,
                  .reuses_start = launch.reuses_start,
                  .latency_probe = launch.latency_probe,
                  .deferred_until_ns = launch.deferred_until_ns,
                  .stop_came_late = launch.stop_came_late,
                  .calibration_ns = launch.has_calibration_event
                                        ? vendor_.elapsed_ns(launch.stop, launch.calibration)
                                        : std::nullopt,
                  .after_calibration_ns = launch.after_calibration};
  const auto time_of = [&](Marker marker, EventHandle& event, size_t slot,
                           Poll poll) -> std::optional<MarkerTime> {
    if (marker == Marker::polled) return MarkerTime{marker, 0, poll};
    const std::optional<int64_t> ns =
        marker == Marker::event ? clock_.take_time_of(event) : launch.slots[slot].time_ns.load();
    if (!ns || (marker != Marker::event && *ns == 0)) return std::nullopt;
    return MarkerTime{marker, *ns, poll};
  };
  const bool follows_last = queue.last_position == launch.previous_position;
  if (launch.start_marker == Marker::polled && launch.start_poll.finished_ns == 0)
    launch.start_poll.finished_ns = queue.read_ns;
  const std::optional<MarkerTime> start =
      launch.start_marker != Marker::previous
          ? time_of(launch.start_marker, launch.start, 0, launch.start_poll)
          : (follows_last ? queue.last_stop : std::nullopt);
  const Poll poll =
      launch.has_done_event ? launch.stop_poll : Poll{queue.pending_ns, queue.read_ns};
  // The time between two events is exact, however old the anchor.
  const std::optional<MarkerTime> stop =
      start && pair_ns ? MarkerTime{Marker::event, start->device_ns + *pair_ns, poll}
                       : time_of(launch.stop_marker, launch.stop, 1, poll);
  queue.last_position = launch.position;
  queue.last_stop = stop;
  if (stop && stop->marker != Marker::polled) queue.last_stop->poll = {};
  if (!start || !stop || pair_ns.value_or(0) < 0) return std::nullopt;
  reading.start = *start;
  reading.stop = *stop;
  const TimedLaunch* next = launch.next;
  if (stop->marker == Marker::polled && next != nullptr && next->start_marker == Marker::event &&
      next->timestamps.before_call < poll.pending_ns) {
    reading.next_start_ns = clock_.time_of(next->start);
  }
  return reading;
}

void LaunchReader::report(const TimedLaunch& launch, const Reading& reading, PollResult& polled) {
  Corrector::Result result = corrector_.read(reading);
  if (launch.replay != 0 && result.execution) {
    int64_t& duration_ns = result.execution->duration_ns;
    duration_ns = std::max(duration_ns / 4, duration_ns - launch.added_ns);
    result.error_ns += launch.added_ns / 4;
    polled.whole_replays.push_back({launch.replay, result.execution->start_ns, duration_ns});
  }
  RowState& row = *launch.row_state;
  if (!row.has_finished.load(kRelaxed)) row.has_finished = true;
  if (launch.start_marker == Marker::gate && launch.has_done_event &&
      result.method != Method::gated)
    row.next_kernel =
        ++row.missed_gates < kMissedGates ? RowState::Next::late : RowState::Next::unseen;
  if (result.method == Method::gated && launch.has_done_event) row.missed_gates = 0;
  DeviceQueues& device = launch.stream_state->device;
  if (launch.has_done_event && launch.is_kernel() && device.has_many_polled() &&
      PolledShare::applies_to(row))
    device.polled_share.note_end(result.execution.has_value());
  polled.costs.push_back(cost_of(launch, result));
  // The pieces of pageable copies take turns on the engine.
  const CopyEngine engine =
      launch.submission == Submission::at_end_of_call ? launch.engine : CopyEngine::none;
  if (!result.execution) {
    concurrency_.add_lost(engine, result.stop_ns);
    return polled.lost.push_back({launch.row, result.loss});
  }
  // The other thread's command may have blocked the queue between the start marker and the launch.
  const bool holds_other_work =
      launch.shared_its_queue &&
      result.execution->duration_ns > 3 * row.typical_ns / 2 + kQueueNoiseNs;
  note_duration(row, result.execution->duration_ns);
  if (holds_other_work) return polled.lost.push_back({launch.row, Reason::shared_stream});
  front_end_.add(polled.timed.size(), reading, result.raw_ns, result.execution->duration_ns);
  concurrency_.add({polled.timed.size(), launch.stream_uid, launch.blocks, engine,
                    launch.weight > 1 && !launch.was_alone});
  polled.timed.push_back({.entry = {.row = launch.row,
                                    .stream = launch.stream,
                                    .thread = launch.thread,
                                    .call_start_ns = launch.timestamps.before_call,
                                    .call_ns = launch.timestamps.call_ns(),
                                    .start_ns = result.execution->start_ns,
                                    .duration_ns = result.execution->duration_ns,
                                    .raw_ns = result.raw_ns,
                                    .range_visits = launch.range_visits},
                          .weight = launch.weight,
                          .method = result.method,
                          .sample_phase = launch.sample_phase,
                          .error_ns = result.error_ns});
}

PollResult::LaunchCost LaunchReader::cost_of(const TimedLaunch& launch,
                                             const Corrector::Result& result) const {
  const HostTimestamps& host = launch.timestamps;
  const int64_t left_ns = launch.has_calibration_event ? launch.after_calibration : host.after_stop;
  const int64_t markers_ns =
      std::min(host.before_call - launch.entered - launch.waited_ns, kLongestMarkerCostNs) +
      std::min(left_ns - host.after_call, kLongestMarkerCostNs) +
      // A launch that is not timed may have placed its stop.
      (launch.stratum != nullptr && launch.deferred_until_ns != 0
           ? std::min(host.start_record_ns(), kLongestMarkerCostNs)
           : 0);
  const int64_t extra_events =
      (launch.has_empty_bracket ? 4 : 0) + (launch.has_spacer_kernels ? kSpacerKernels : 0) +
      (launch.has_warm_up_event ? 1 : 0) + (launch.has_calibration_event ? 1 : 0);
  return {.stream_uid = launch.stream_uid,
          .stratum = launch.stratum,
          .prepaid_ns = launch.prepaid_ns,
          .host_ns = launch.waited_ns + markers_ns + markers_ns / kMarkersPerEviction +
                     (launch.staging.ends_on_host ? kEventTripNs : 0),
          .stream_ns = corrector_.stream_cost_ns(launch.start_marker, launch.stop_marker) +
                       extra_events * corrector_.empty_pair_ns(),
          .stream_was_busy = result.stream_was_busy,
          .follows_synchronize = launch.follows_synchronize,
          .began_ns = host.before_start,
          .ended_ns = std::max(result.stop_ns, host.after_stop),
          .duration_ns =
              result.execution ? std::optional(result.execution->duration_ns) : std::nullopt};
}

void LaunchReader::recycle_calibration_event(TimedLaunch& freed) {
  if (freed.calibration != nullptr)
    spare_calibration_events_.push_back(std::exchange(freed.calibration, nullptr));
  const uint32_t interval = corrector_.calibration().samples > 0 ? kLaunchesPerCalibration
                                                                 : kLaunchesPerCalibrationAtFirst;
  if (++launches_since_calibration_ < interval || spare_calibration_events_.empty()) return;
  if (pool_.offer_calibration_event(spare_calibration_events_.back()))
    spare_calibration_events_.pop_back();
  launches_since_calibration_ = 0;
}

Calibration LaunchReader::calibration() const {
  Calibration calibration = corrector_.calibration();
  calibration.no_stamps = stamps_.why_off();
  return calibration;
}

std::optional<int64_t> LaunchReader::host_time_of(EventHandle fired) {
  const std::optional<int64_t> device_ns = clock_.time_of(fired);
  return device_ns ? std::optional(corrector_.to_host_ns(*device_ns)) : std::nullopt;
}

void LaunchReader::abandon(Reason reason, PollResult& polled) {
  for (const StreamQueue* queue : std::exchange(busy_, {})) {
    for (TimedLaunch* launch = queue->oldest(); launch != nullptr; launch = launch->next) {
      launch->stream_state->device.deferred.withdraw(*launch);
      polled.lost.push_back({launch->row, reason});
    }
  }
  streams_.clear();
  unread_ = unread_with_done_event_ = 0;
}

}  // namespace gtime
