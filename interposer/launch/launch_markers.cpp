#include "launch/launch_markers.hpp"

#include <unistd.h>

#include "base/guards.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// A row's first launches are gated, and then one in so many.
constexpr uint8_t kFirstGated = 2;
constexpr uint32_t kLaunchesPerGate = 32;
// Likewise for spacer kernels, but the first are spread out: they take places in the queue.
constexpr uint8_t kFirstWithSpacers = 4;
constexpr uint32_t kLaunchesPerFirstSpacers = 4;
constexpr uint32_t kLaunchesPerSpacers = 32;
// The most that one launch's markers take of the queue.
constexpr int32_t kLaunchPlaces = 7;
// Only a start event on an idle stream maps the GPU's clock onto the host's.
constexpr int64_t kOwnStartEveryNs = 300'000;
constexpr int64_t kReplaysPerOwnStart = 16;
constexpr int64_t kOwnStartOfGraphEveryNs = 20'000'000;
constexpr int64_t kOwnPollingNs = 20'000;
constexpr uint8_t kLatencyProbes = 8;  // on each stream
// After this long, a launch finds the driver's code as cold as a sampled one does.
constexpr int64_t kPauseNs = 1'000'000;
constexpr int64_t kCalibrationRunNs = 35'000;

}  // namespace

bool LaunchMarkers::wants_gate() {
  // Such a call could outlast the gate.
  if (timed_.may_load_code) return false;
  if (timed_.stratum != nullptr || timed_.follows_pause ||
      current_settings().timing == TimingMode::stamps)
    return true;
  std::atomic<uint8_t>& gated = cached_.row_state->first_gated;
  if (gated.load(kRelaxed) >= kFirstGated) return thread_.random.one_in(kLaunchesPerGate);
  ++gated;
  return true;
}

bool LaunchMarkers::wants_spacer_kernels() {
  const bool is_first = cached_.row_state->first_with_spacers.load(kRelaxed) < kFirstWithSpacers;
  return thread_.random.one_in(is_first ? kLaunchesPerFirstSpacers : kLaunchesPerSpacers);
}

bool LaunchMarkers::has_queue_room(int32_t places) {
  return stream_.queued_markers.has_room(places, queue(), context_.vendor);
}

void LaunchMarkers::check_queue_room(const TimedLaunch* previous, uint64_t position) {
  HostWaits& waits = context_.host_waits;
  const bool is_shared = stream_.device.is_oversubscribed();
  timed_.lacks_queue_room =
      waits.holds(cached_.waits) ||
      // A wait on another stream may block this one's queue too.
      (waits.has_any() && !stream_.device.is_private(*cached_.row_state, position, false)) ||
      // Half of the room is kept for the launches below, which cannot be polled.
      !has_queue_room(is_shared && previous != nullptr ? 2 * kLaunchPlaces : kLaunchPlaces);
  // Polls would not see its wait behind another stream's commands.
  if (timed_.lacks_queue_room && is_shared && previous == nullptr &&
      !takes_copy_engine(launch_, context_))
    timed_.spoilt = Reason::end_not_seen;
}

bool LaunchMarkers::expects_more_streams(const TimedLaunch* previous) const {
  // A copy would go round the queue that its start event blocks. A memset blocks it by itself.
  if (is_transfer(launch_.kind))
    return takes_copy_engine(launch_, context_) && previous != nullptr &&
           previous->expects_more_streams;
  // Were the first still running, a row's second launch would block the queue by itself.
  if (cached_.waits.is_legacy || cached_.row_state->was_launched.load(kRelaxed)) return false;
  // The main thread's own default stream is no more a sign of others than the legacy one is.
  return !launch_.on_default_stream || thread_.id != getpid();
}

bool LaunchMarkers::precedes_kernel_soon() const {
  const RowState& row = *cached_.row_state;
  const RowState::Next next = row.next_kernel.load(kRelaxed);
  // Every launch after a pause is gated, so a wrong guess would be paid for each time.
  if (timed_.stratum == nullptr) return next == RowState::Next::soon && !timed_.follows_pause;
  // Where launches are sampled, only trying tells.
  return next == RowState::Next::soon || (next == RowState::Next::unknown && row.typical_ns != 0);
}

bool LaunchMarkers::has_recent_start_event(int64_t now_ns) const {
  if (launch_.kind != WorkKind::graph)
    return now_ns - stream_.own_start_ns.load(kRelaxed) < kOwnStartEveryNs;
  // No gated launch corrects a graph's reading, so that event must have set the clock.
  return now_ns - stream_.idle_start_ns.load(kRelaxed) <
         std::min(kOwnStartOfGraphEveryNs,
                  kReplaysPerOwnStart * cached_.row_state->typical_ns.load(kRelaxed));
}

LaunchSituation LaunchMarkers::situation(const TimedLaunch* previous, uint64_t position,
                                         int64_t now_ns) {
  const RowState& row = *cached_.row_state;
  const bool is_beside_capture = !Generation::if_no_capture();
  const bool has_stamps = context_.stamps.are_usable() && !is_beside_capture;
  const int64_t backlog_ns = stream_.backlog.ns(now_ns);
  return {
      .is_kernel = timed_.is_kernel(),
      .is_graph = launch_.kind == WorkKind::graph && launch_.replay == 0,
      .takes_copy_engine = takes_copy_engine(launch_, context_),
      .is_programmatic = launch_.is_programmatic,
      .precedes_programmatic = row.precedes_programmatic.load(kRelaxed),
      .precedes_kernel_soon = precedes_kernel_soon(),
      .follows_copy = stream_.follows_copy.load(kRelaxed),
      .follows_pause = timed_.follows_pause,
      .follows_deferred = previous != nullptr,
      .follows_gated = previous != nullptr && previous->start_marker == Marker::gate,
      .follows_stop_event = cached_.stream != 0 && stream_.follows_timed(position) &&
                            stream_.commands_at_stop_event.load(kRelaxed) == other_commands_ &&
                            has_recent_start_event(now_ns),
      .lacks_queue_room = timed_.lacks_queue_room,
      .has_private_queue = stream_.device.is_private(row, position, timed_.expects_more_streams),
      .is_beside_blocked_queue = stream_.device.may_hand_out_blocked_queue(row),
      .is_alone = timed_.was_alone,
      .may_miss_commands = began_late,
      .is_beside_capture = is_beside_capture,
      .has_stamps = has_stamps,
      .is_sampled = timed_.stratum != nullptr,
      .wants_gate = has_stamps && timed_.is_kernel() && wants_gate(),
      .wants_spacer_kernels = backlog_ns >= kDeepBacklogNs && wants_spacer_kernels(),
      .typical_ns = row.typical_ns.load(kRelaxed),
      .backlog_ns = backlog_ns};
}

void LaunchMarkers::note_next_launch(uint64_t position, int64_t now_ns) {
  const int64_t gap_ns = now_ns - stream_.timed_ns.load(kRelaxed);
  stream_.timed_ns.store(now_ns, kRelaxed);
  timed_.follows_pause = gap_ns > kPauseNs && stream_.backlog.ns(now_ns) == 0;
  RowState* row = stream_.timed_row.load(kRelaxed);
  if (row == nullptr || !stream_.follows_timed(position)) return;
  const bool is_soon = timed_.is_kernel() && gap_ns < kGateLimitNs / 2;
  const auto next = is_soon ? RowState::Next::soon : RowState::Next::late;
  const RowState::Next known = row->next_kernel.load(kRelaxed);
  if (known != next && known != RowState::Next::unseen) row->next_kernel.store(next, kRelaxed);
}

bool LaunchMarkers::make_event(EventHandle& event, EventKind kind) {
  if (event != nullptr) return true;
  const ErrnoCancelGuard guard;
  const RelaxedCaptureMode relaxed(context_.vendor);
  if (context_.vendor.create_events(context_.handle, {&event, 1}, kind) == 1) return true;
  event = nullptr;
  return false;
}

// Makes the previous launch's stop this one's start, if it can be.
bool LaunchMarkers::follow(TimedLaunch& previous) {
  timed_.previous_position = previous.position;
  if (choice_.start == Marker::gate) {
    place_deferred_stop(previous, Marker::event);
    return false;
  }
  const bool placed = place_deferred_stop(previous, choice_.start);
  return placed || choice_.start == Marker::polled;
}

// The drain thread learns of a launch only after its call, which may be long.
void LaunchMarkers::first_poll(EventHandle event, Poll& poll) {
  const RelaxedCaptureMode relaxed(context_.vendor);
  const int64_t asked_ns = monotonic_now_ns();
  // The thread may be held up in the query, so each bound is taken on its safe side.
  if (context_.vendor.query(event) == Progress::pending) {
    poll.pending_ns = asked_ns;
  } else {
    poll.finished_ns = monotonic_now_ns();
  }
}

// On an idle stream the drain thread never sees how late a poll is, since a start event has fired
// by the end of the launch call.
void LaunchMarkers::measure_poll_latency() {
  if (stream_.latency_probes.load(kRelaxed) >= kLatencyProbes) return;
  ++stream_.latency_probes;
  ++places_;
  const int64_t began_ns = monotonic_now_ns();
  if (!context_.vendor.record(timed_.start, launch_.stream)) return;
  const int64_t issued_ns = monotonic_now_ns();
  Poll poll{.pending_ns = issued_ns};
  while (poll.finished_ns == 0 && poll.pending_ns < issued_ns + kOwnPollingNs)
    first_poll(timed_.start, poll);
  if (poll.finished_ns != 0)
    timed_.latency_probe = {poll.pending_ns - issued_ns, poll.finished_ns - issued_ns};
  timed_.waited_ns += static_cast<int32_t>(std::min(monotonic_now_ns() - began_ns, kOwnPollingNs));
}

// The first may be the row's only one, and all of a short kernel's may end before a drain thread
// that has slept gets to them.
void LaunchMarkers::await_first_launches() {
  RowState& row = *cached_.row_state;
  const int64_t typical_ns = row.typical_ns.load(kRelaxed);
  const bool is_short = typical_ns != 0 && typical_ns < kOwnPollingNs / 2;
  if (row.awaited.load(kRelaxed) >= (is_short ? kFewTimes : 1)) return;
  ++row.awaited;
  const Marker start = timed_.start_marker;
  if (start != Marker::event && start != Marker::polled) return;
  const int64_t until_ns = monotonic_now_ns() + kOwnPollingNs;
  while (timed_.stop_poll.finished_ns == 0 && monotonic_now_ns() < until_ns) {
    if (timed_.start_poll.finished_ns == 0)
      first_poll(start == Marker::event ? timed_.start : timed_.ready, timed_.start_poll);
    if (timed_.start_poll.finished_ns != 0) first_poll(timed_.done, timed_.stop_poll);
  }
}

// The stamp takes the stream back to the queue of kernels. The start event then ends a bracket
// round an empty kernel, which the next copy's traffic delays as it does the launch's own.
void LaunchMarkers::place_empty_bracket() {
  Stamps& stamps = context_.stamps;
  places_ += 3;
  timed_.has_empty_bracket = stamps.launch(StampKernel::stamp, timed_.slots, launch_.stream) &&
                             make_event(timed_.before_empty, EventKind::timed) &&
                             context_.vendor.record(timed_.before_empty, launch_.stream) &&
                             stamps.launch(StampKernel::empty, nullptr, launch_.stream);
}

void LaunchMarkers::place_spacer_kernels(TimedLaunch* previous) {
  if (previous != nullptr) place_deferred_stop(*previous, Marker::stamp);
  places_ += kSpacerKernels;
  timed_.has_spacer_kernels = true;
  for (int32_t i = 0; i < kSpacerKernels && timed_.has_spacer_kernels; ++i)
    timed_.has_spacer_kernels = context_.stamps.launch(StampKernel::empty, nullptr, launch_.stream);
  std::atomic<uint8_t>& first = cached_.row_state->first_with_spacers;
  if (first.load(kRelaxed) < kFirstWithSpacers) ++first;
}

bool LaunchMarkers::place_own_start() {
  Vendor& vendor = context_.vendor;
  if (choice_.start == Marker::polled) {
    timed_.start_marker = Marker::polled;
    if (!vendor.record(timed_.ready, launch_.stream)) return false;
    first_poll(timed_.ready, timed_.start_poll);
    return true;
  }
  ++places_;
  const StampKernel kernel = choice_.start == Marker::gate ? StampKernel::gate : StampKernel::stamp;
  if (choice_.start != Marker::event &&
      context_.stamps.launch(kernel, timed_.slots, launch_.stream)) {
    timed_.start_marker = choice_.start;
    return true;
  }
  timed_.start_marker = Marker::event;
  // A sampled launch finds the driver's event code cold, and would read longer than one among many.
  timed_.has_warm_up_event =
      timed_.weight > 1 && timed_.stratum->needs_warm_up_event.load(kRelaxed);
  if (timed_.has_warm_up_event) {
    ++places_;
    vendor.record(timed_.stop, launch_.stream);
    timed_.timestamps.before_start = read_ticks();
  }
  return vendor.record(timed_.start, launch_.stream);
}

void LaunchMarkers::calibrate_if_due(TimedLaunch*& previous, uint64_t position, int64_t now_ns) {
  // The run is in no reading, and blocks the queue only as this kernel would.
  const bool may_calibrate = timed_.is_kernel() && timed_.was_alone && !timed_.lacks_queue_room &&
                             (previous == nullptr || previous->start_marker != Marker::gate) &&
                             (!launch_.is_programmatic || position == 1);
  if (!may_calibrate || !context_.stamps.is_calibration_due(now_ns) ||
      !has_queue_room(Stamps::kRunPlaces + kLaunchPlaces))
    return;
  if (previous != nullptr) place_deferred_stop(*std::exchange(previous, nullptr), Marker::event);
  stream_.commands_at_stop_event.store(0, kRelaxed);
  const bool is_deep = stream_.backlog.ns(now_ns) >= kDeepBacklogNs;
  places_ += context_.stamps.calibrate(launch_.stream, now_ns, is_deep);
  if (places_ > 0) stream_.device.note_gate(kCalibrationRunNs);
}

bool LaunchMarkers::choose(TimedLaunch*& previous, uint64_t position) {
  const int64_t now_ns = monotonic_now_ns();
  timed_.expects_more_streams = expects_more_streams(previous);
  check_queue_room(previous, position);
  note_next_launch(position, now_ns);
  calibrate_if_due(previous, position, now_ns);
  const LaunchSituation known = situation(previous, position, now_ns);
  choice_ = choose_markers(known);
  stream_.device.set_ends_in_stop_event(stream_, choice_.stop == Marker::event);
  if (choice_.start == Marker::event) {
    stream_.own_start_ns.store(now_ns, kRelaxed);
    if (known.backlog_ns == 0) stream_.idle_start_ns.store(now_ns, kRelaxed);
  }
  timed_.queued_ns = stream_.backlog.add(known.typical_ns, now_ns);
  timed_.follows_copy = known.follows_copy && known.is_kernel && choice_.start == Marker::event;
  timed_.has_done_event = choice_.start == Marker::polled || choice_.stop != Marker::event;
  if (!timed_.has_done_event) return true;
  if (choice_.start != Marker::gate && known.backlog_ns + known.typical_ns / 2 < kDeepBacklogNs)
    timed_.waited_ns += static_cast<int32_t>(
        thread_.polling.request(cached_.row_state->times.load(kRelaxed) < kFewTimes));
  if (choice_.start == Marker::event && known.is_kernel && known.is_alone && previous == nullptr &&
      known.backlog_ns == 0)
    measure_poll_latency();
  return make_event(timed_.ready, EventKind::untimed) &&
         make_event(timed_.done, EventKind::untimed);
}

bool LaunchMarkers::place_start(StreamLock::Ticket ticket, uint64_t position) {
  DeviceQueues& device = stream_.device;
  timed_.waited_ns = static_cast<int32_t>(note_busy(launch_, cached_, position));
  timed_.was_alone = device.has_card_alone(stream_);
  TimedLaunch* previous = take_previous(cached_, ticket);
  // A launch that blocks has ended before its stop event comes, so a pair can do no harm.
  const bool has_choice = device.are_shared() && !context_.info.launches_block;
  const bool is_chosen = !has_choice || choose(previous, position);
  note_command(launch_, cached_, position);
  stream_.timed_row.store(cached_.row_state, kRelaxed);
  stream_.timed_position.store(position, kRelaxed);
  stream_.commands_at_stop_event.store(0, kRelaxed);
  timed_.follows_synchronize = std::exchange(thread_.has_synchronized, false);
  thread_.timed_stream = &stream_;
  thread_.timed_stream_handle = launch_.stream;
  if (!is_chosen) {
    DeferredStop::leave_to_polling(previous);
    return false;
  }

  if (device.is_oversubscribed()) {
    bracket_ = device.brackets_opened++;
    timed_.shared_its_queue = bracket_ != device.brackets_closed;
  }
  if (choice_.leaves_copy_queue && previous == nullptr) place_empty_bracket();
  if (choice_.has_spacer_kernels) place_spacer_kernels(std::exchange(previous, nullptr));
  timed_.timestamps.before_start = read_ticks();
  timed_.reuses_start = choice_.start == Marker::previous;
  if (timed_.reuses_start) timed_.previous_position = timed_.position - 1;
  if (timed_.reuses_start || (previous != nullptr && follow(*previous))) {
    timed_.start_marker = Marker::previous;
  } else if (!place_own_start()) {
    close_bracket();
    return false;
  }
  timed_.stop_marker.store(choice_.stop, kRelaxed);
  // Before the call, so that another thread's command during it ends the deferral too.
  if (choice_.stop == Marker::deferred) {
    thread_.deferred_stream = &stream_;
    device.deferred.set(timed_, launch_.on_default_stream);
  }
  timed_.timestamps.before_call = read_ticks();
  return true;
}

void LaunchMarkers::close_bracket() {
  if (!bracket_) return;
  if (stream_.device.brackets_opened != *bracket_ + 1) timed_.shared_its_queue = true;
  ++stream_.device.brackets_closed;
  bracket_.reset();
}

void LaunchMarkers::open_gate() {
  if (timed_.start_marker != Marker::gate) return;
  timed_.slots->is_open.store(1, std::memory_order_release);
  stream_.device.note_gate(0);
}

bool LaunchMarkers::place_stop() {
  Vendor& vendor = context_.vendor;
  timed_.timestamps.after_call = read_ticks();
  close_bracket();
  bool placed = !timed_.has_done_event || vendor.record(timed_.done, launch_.stream);
  if (choice_.stop == Marker::event) placed = placed && vendor.record(timed_.stop, launch_.stream);
  timed_.timestamps.after_stop = read_ticks();
  if (choice_.stop != Marker::deferred) {
    open_gate();
  } else if (timed_.start_marker == Marker::gate) {
    stream_.device.note_gate(kGateLimitNs);
  }
  if (timed_.has_done_event && choice_.start != Marker::gate) thread_.polling.rouse();
  if (launch_.ends_on_host) stream_.backlog.clear();
  if (stream_.device.are_shared() && !timed_.lacks_queue_room) {
    stream_.queued_markers.add(places_ + (timed_.calibration != nullptr ? 2 : 1), queue(),
                               timed_.position, timed_.has_done_event ? timed_.done : timed_.stop);
  }
  if (choice_.stop != Marker::event) {
    if (placed && launch_.may_wait) {
      first_poll(timed_.done, timed_.stop_poll);
    } else if (placed && timed_.start_marker != Marker::gate) {
      await_first_launches();
    }
    return placed;
  }
  if (timed_.calibration != nullptr) {
    timed_.has_calibration_event = vendor.record(timed_.calibration, launch_.stream);
    timed_.after_calibration = read_ticks();
  } else if (placed && !launch_.may_wait) {
    stream_.commands_at_stop_event.store(other_commands_, kRelaxed);
  }
  return placed;
}

void LaunchMarkers::withdraw() {
  close_bracket();
  stream_.commands_at_stop_event.store(0, kRelaxed);
  open_gate();
  stream_.device.deferred.withdraw(timed_);
}

}  // namespace gtime
