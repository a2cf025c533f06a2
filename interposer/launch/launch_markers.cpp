#include "launch/launch_markers.hpp"

#include "base/guards.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// A row's first launches are gated, and then one in so many.
constexpr uint8_t kFirstGated = 2;
constexpr uint32_t kLaunchesPerGate = 32;
// Only a start event on an idle stream maps the GPU's clock onto the host's.
constexpr int64_t kOwnStartEveryNs = 300'000;
// From a gate's opening until the kernel behind it runs, with a calibration run in between.
constexpr int64_t kGateDelayNs = 15'000;
constexpr int64_t kCalibrationDelayNs = 50'000;

// For a launch that the caller has taken from its DeferredStop. Polling finds its end otherwise.
bool place_deferred_stop(TimedLaunch& launch, Marker marker) {
  Context& context = *launch.context;
  bool placed = false;
  if (marker == Marker::stamp) {
    placed = context.stamps.launch(StampKernel::stamp, launch.slots + 1, launch.stream_handle);
  } else if (marker == Marker::event && !context.retired) {
    Generation::run_if_no_capture(
        [&] { placed = context.vendor.record(launch.stop, launch.stream_handle); });
  }
  if (launch.start_marker == Marker::gate)
    launch.stream_state->device.note_gate(monotonic_now_ns() + (placed ? 0 : kGateLimitNs) +
                                          kGateDelayNs);
  DeferredStop::settle(launch, placed ? marker : Marker::polled);
  return placed;
}

// For when no command of the program's follows that would block the queue in the same way.
void place_trailing_stop(TimedLaunch& launch, bool is_synchronizing) {
  const RowState& row = *launch.row_state;
  const bool may_overlap = launch.start_marker != Marker::gate &&
                           (launch.is_programmatic || row.precedes_programmatic.load(kRelaxed));
  const bool is_harmless =
      launch.stream_state->device.is_private(row) && (is_synchronizing || !may_overlap);
  place_deferred_stop(launch, is_harmless ? Marker::event : Marker::polled);
}

// The deferred launch, if it is the one just before on this stream. Any other is left to polling.
TimedLaunch* take_previous(const CachedLaunch& cached, StreamLock::Ticket ticket) {
  TimedLaunch* previous = cached.stream_state->device.deferred.take();
  if (previous == nullptr) return nullptr;
  const bool has_stream_alone =
      ticket.hold == StreamLock::Hold::only_thread || ticket.hold == StreamLock::Hold::exclusive ||
      (ticket.hold == StreamLock::Hold::observer && previous->thread == ThreadState::current->id);
  if (previous->stream_uid == cached.stream_uid() && has_stream_alone) return previous;
  DeferredStop::leave_to_polling(previous);
  return nullptr;
}

bool takes_copy_engine(const Launch& launch, const Context& context) {
  return launch.engine != CopyEngine::none ||
         (is_transfer(launch.kind) && !context.info.fills_are_kernels);
}

void note_command(const Launch& launch, const CachedLaunch& cached, uint64_t position) {
  StreamState& stream = *cached.stream_state;
  stream.follows_copy.store(launch.engine != CopyEngine::none, kRelaxed);
  if (!launch.is_programmatic || stream.timed_position.load(kRelaxed) + 1 != position) return;
  RowState* row = stream.timed_row.load(kRelaxed);
  if (row != nullptr && !row->precedes_programmatic.load(kRelaxed))
    row->precedes_programmatic = true;
}

}  // namespace

void end_deferral(ThreadState* thread, DeviceQueues& device, bool is_synchronizing) noexcept {
  if (thread == nullptr || thread->deferred_stream == nullptr || !device.deferred.is_of(thread->id))
    return DeferredStop::leave_to_polling(device.deferred.take());
  const ErrnoCancelGuard guard;
  const bool was_inside_hook = std::exchange(inside_hook, true);
  StreamState& stream = *thread->deferred_stream;
  const StreamLock::Ticket ticket = stream.lock.lock(StreamLock::Mode::exclusive);
  TimedLaunch* launch = device.deferred.take();
  if (launch != nullptr && launch->thread == thread->id && launch->stream_state == &stream &&
      ticket.hold != StreamLock::Hold::timed_out &&
      thread->session.phase() == Session::Phase::timing) {
    place_trailing_stop(*launch, is_synchronizing);
  } else {
    DeferredStop::leave_to_polling(launch);
  }
  stream.lock.unlock(ticket);
  inside_hook = was_inside_hook;
}

void before_untimed_launch(const Launch& launch, const CachedLaunch& cached,
                           StreamLock::Ticket ticket) noexcept {
  cached.stream_state->device.note_busy(*cached.stream_state);
  note_command(launch, cached, cached.history->launched() + 1);
  TimedLaunch* previous = take_previous(cached, ticket);
  if (previous == nullptr) return;
  const ErrnoCancelGuard guard;
  const Context& context = *previous->context;
  if (launch.untimeable || ThreadState::current->session.phase() != Session::Phase::timing) {
    DeferredStop::leave_to_polling(previous);
  } else if (launch.kind == WorkKind::kernel && previous->start_marker == Marker::gate) {
    place_deferred_stop(*previous, Marker::stamp);
  } else if (launch.is_programmatic) {
    const bool has_stamp =
        context.stamps.are_usable() && cached.stream_state->device.is_private(*previous->row_state);
    place_deferred_stop(*previous, has_stamp ? Marker::stamp : Marker::polled);
  } else if (takes_copy_engine(launch, context)) {
    place_trailing_stop(*previous, true);
  } else {
    place_deferred_stop(*previous, Marker::event);
  }
}

bool LaunchMarkers::wants_gate() {
  // Such a call could outlast the gate.
  if (timed_.may_load_code) return false;
  if (timed_.stratum != nullptr || thread_.settings.timing == TimingMode::stamps) return true;
  std::atomic<uint8_t>& gated = cached_.row_state->first_gated;
  if (gated.load(kRelaxed) >= kFirstGated) return thread_.random.one_in(kLaunchesPerGate);
  ++gated;
  return true;
}

LaunchSituation LaunchMarkers::situation(const TimedLaunch* previous, uint64_t position,
                                         int64_t now_ns) {
  const StreamState& stream = *cached_.stream_state;
  const RowState& row = *cached_.row_state;
  const RowState::Next next = row.next_kernel.load(kRelaxed);
  const bool has_stamps = context_.stamps.are_usable() && Generation::if_no_capture();
  return {.is_kernel = timed_.is_kernel,
          .takes_copy_engine = takes_copy_engine(launch_, context_),
          .is_programmatic = launch_.is_programmatic,
          .precedes_programmatic = row.precedes_programmatic.load(kRelaxed),
          // Where launches are sampled, only trying tells.
          .precedes_kernel_soon =
              next == RowState::Next::soon ||
              (next == RowState::Next::unknown && timed_.stratum != nullptr && row.typical_ns != 0),
          .follows_copy = stream.follows_copy.load(kRelaxed),
          .follows_deferred = previous != nullptr,
          .follows_gated = previous != nullptr && previous->start_marker == Marker::gate,
          .follows_stop_event = cached_.stream != 0 &&
                                stream.timed_position.load(kRelaxed) + 1 == position &&
                                stream.commands_at_stop_event.load(kRelaxed) == other_commands_ &&
                                now_ns - stream.own_start_ns.load(kRelaxed) < kOwnStartEveryNs,
          .has_private_queue = stream.device.is_private(row),
          .is_alone = timed_.was_alone,
          .has_stamps = has_stamps,
          .is_sampled = timed_.stratum != nullptr,
          .wants_gate = has_stamps && timed_.is_kernel && wants_gate(),
          .typical_ns = row.typical_ns.load(kRelaxed),
          .backlog_ns = stream.backlog.ns(now_ns)};
}

void LaunchMarkers::note_next_launch(uint64_t position, int64_t now_ns) {
  StreamState& stream = *cached_.stream_state;
  const int64_t gap_ns = now_ns - stream.timed_ns.load(kRelaxed);
  stream.timed_ns.store(now_ns, kRelaxed);
  RowState* row = stream.timed_row.load(kRelaxed);
  if (row == nullptr || stream.timed_position.load(kRelaxed) + 1 != position) return;
  const bool is_soon = timed_.is_kernel && gap_ns < kGateLimitNs / 2;
  const auto next = is_soon ? RowState::Next::soon : RowState::Next::late;
  if (row->next_kernel.load(kRelaxed) != next) row->next_kernel.store(next, kRelaxed);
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
  (context_.vendor.query(event) == Progress::pending ? poll.pending_ns : poll.finished_ns) =
      asked_ns;
}

bool LaunchMarkers::place_own_start() {
  Vendor& vendor = context_.vendor;
  if (choice_.start == Marker::polled) {
    timed_.start_marker = Marker::polled;
    if (!vendor.record(timed_.ready, launch_.stream)) return false;
    first_poll(timed_.ready, timed_.start_poll);
    return true;
  }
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
    vendor.record(timed_.stop, launch_.stream);
    timed_.timestamps.before_start = read_ticks();
  }
  return vendor.record(timed_.start, launch_.stream);
}

bool LaunchMarkers::place_start(StreamLock::Ticket ticket, uint64_t position) {
  StreamState& stream = *cached_.stream_state;
  DeviceQueues& device = stream.device;
  device.note_busy(stream);
  timed_.was_alone = device.has_one_busy_stream();
  TimedLaunch* previous = take_previous(cached_, ticket);
  // A launch that blocks has ended before its stop event comes.
  if (device.are_shared() && !context_.info.launches_block) {
    const int64_t now_ns = monotonic_now_ns();
    note_next_launch(position, now_ns);
    // It is in no reading, and blocks the queue only as this kernel would.
    const bool may_calibrate = timed_.is_kernel && timed_.was_alone &&
                               (previous == nullptr || previous->start_marker != Marker::gate) &&
                               (!launch_.is_programmatic || position == 1);
    if (may_calibrate && context_.stamps.is_calibration_due(now_ns)) {
      if (previous != nullptr)
        place_deferred_stop(*std::exchange(previous, nullptr), Marker::event);
      stream.commands_at_stop_event.store(0, kRelaxed);
      if (context_.stamps.calibrate(launch_.stream, now_ns))
        device.note_gate(monotonic_now_ns() + kCalibrationDelayNs);
    }
    const LaunchSituation known = situation(previous, position, now_ns);
    choice_ = choose_markers(known);
    if (choice_.start == Marker::event) stream.own_start_ns.store(now_ns, kRelaxed);
    timed_.queued_ns = stream.backlog.add(known.typical_ns, now_ns);
    const bool is_polled = choice_.start == Marker::polled || choice_.stop != Marker::event;
    if (is_polled && !(make_event(timed_.ready, EventKind::untimed) &&
                       make_event(timed_.done, EventKind::untimed))) {
      DeferredStop::leave_to_polling(previous);
      return false;
    }
    timed_.has_done_event = is_polled;
    if (is_polled && choice_.start != Marker::gate && known.backlog_ns < kDeepBacklogNs)
      thread_.polling.request(monotonic_now_ns());
  }
  note_command(launch_, cached_, position);
  stream.timed_row.store(cached_.row_state, kRelaxed);
  stream.timed_position.store(position, kRelaxed);
  stream.commands_at_stop_event.store(0, kRelaxed);
  timed_.follows_synchronize = std::exchange(thread_.timed_stream, &stream) == nullptr;
  thread_.timed_stream_handle = launch_.stream;

  if (choice_.leaves_copy_queue && previous == nullptr) {
    timed_.follows_copy =
        context_.stamps.launch(StampKernel::stamp, timed_.slots, launch_.stream) &&
        choice_.stop == Marker::event && make_event(timed_.own_calibration, EventKind::timed);
  }
  timed_.timestamps.before_start = read_ticks();
  timed_.reuses_start = choice_.start == Marker::previous;
  if (timed_.reuses_start) {
    timed_.previous_position = timed_.position - 1;
    timed_.start_marker = Marker::previous;
  } else if (previous != nullptr && follow(*previous)) {
    timed_.start_marker = Marker::previous;
  } else if (!place_own_start()) {
    return false;
  }
  timed_.stop_marker.store(choice_.stop, kRelaxed);
  // Before the call, so that another thread's command during it ends the deferral too.
  if (choice_.stop == Marker::deferred) {
    thread_.deferred_stream = &stream;
    device.deferred.set(timed_, launch_.on_default_stream);
  }
  timed_.timestamps.before_call = read_ticks();
  return true;
}

void LaunchMarkers::open_gate() {
  if (timed_.start_marker != Marker::gate) return;
  timed_.slots->is_open.store(1, std::memory_order_release);
  cached_.stream_state->device.note_gate(monotonic_now_ns() + kGateDelayNs);
}

bool LaunchMarkers::place_stop() {
  Vendor& vendor = context_.vendor;
  timed_.timestamps.after_call = read_ticks();
  bool placed = !timed_.has_done_event || vendor.record(timed_.done, launch_.stream);
  if (choice_.stop == Marker::event) placed = placed && vendor.record(timed_.stop, launch_.stream);
  timed_.timestamps.after_stop = read_ticks();
  if (choice_.stop != Marker::deferred) {
    open_gate();
  } else if (timed_.start_marker == Marker::gate) {
    cached_.stream_state->device.note_gate(monotonic_now_ns() + kGateLimitNs + kGateDelayNs);
  }
  if (launch_.ends_on_host) cached_.stream_state->backlog.clear();
  if (choice_.stop != Marker::event) {
    if (placed && launch_.may_wait) first_poll(timed_.done, timed_.stop_poll);
    return placed;
  }
  EventHandle calibration = timed_.follows_copy ? timed_.own_calibration : timed_.calibration;
  if (calibration != nullptr) {
    if (vendor.record(calibration, launch_.stream)) timed_.calibration_event = calibration;
    timed_.after_calibration = read_ticks();
  } else if (placed && !launch_.may_wait) {
    cached_.stream_state->commands_at_stop_event.store(other_commands_, kRelaxed);
  }
  return placed;
}

void LaunchMarkers::withdraw() {
  cached_.stream_state->commands_at_stop_event.store(0, kRelaxed);
  open_gate();
  cached_.stream_state->device.deferred.withdraw(timed_);
}

}  // namespace gtime
