#include "launch/previous_launch.hpp"

#include <unistd.h>

#include <thread>

#include "base/guards.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

bool is_running(const TimedLaunch& launch) {
  const RelaxedCaptureMode relaxed(launch.context->vendor);
  return launch.context->vendor.query(launch.done) == Progress::pending;
}

bool has_private_queue(const TimedLaunch& launch) {
  return launch.stream_state->device.is_private(*launch.row_state, launch.position,
                                                launch.expects_more_streams);
}

// For when no command of the program's follows that would block the queue in the same way.
void place_trailing_stop(TimedLaunch& launch, bool is_synchronizing) {
  const RowState& row = *launch.row_state;
  const bool may_overlap = launch.start_marker != Marker::gate &&
                           (launch.is_programmatic || row.precedes_programmatic.load(kRelaxed));
  const bool is_harmless =
      has_private_queue(launch) && !launch.lacks_queue_room && (is_synchronizing || !may_overlap);
  // On a stream that has run dry, an event would tell nothing, and make it seem busy.
  const bool has_event = is_harmless && !launch.context->retired && is_running(launch);
  if (has_event) launch.stream_state->device.set_ends_in_stop_event(*launch.stream_state, true);
  place_deferred_stop(launch, has_event ? Marker::event : Marker::polled);
}

int64_t await_free_queue(DeviceQueues& device) noexcept {
  // The other streams may be waiting too, for the host or for the stream that is to come.
  constexpr int64_t kPatienceNs = 1'000'000'000;
  const ErrnoCancelGuard guard;
  const auto lacks_one = [&] {
    DrainThread::Pause pause = ThreadState::current->session.pause_drain_thread();
    return pause.drain() && device.lacks_free_queue();
  };
  const int64_t began_ns = monotonic_now_ns();
  Session::run_or_give_up([&] {
    while (lacks_one()) {
      if (monotonic_now_ns() - began_ns > kPatienceNs) return device.give_up_on_free_queue();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  });
  return std::min(monotonic_now_ns() - began_ns, kPatienceNs);
}

}  // namespace

bool place_deferred_stop(TimedLaunch& launch, Marker marker) {
  Context& context = *launch.context;
  bool placed = false;
  if (marker == Marker::stamp) {
    placed = context.stamps.launch(StampKernel::stamp, launch.slots + 1, launch.stream_handle);
  } else if (marker == Marker::event) {
    Generation::run_if_no_capture(
        [&] { placed = context.vendor.record(launch.stop, launch.stream_handle); });
  }
  launch.stop_came_late = placed && !is_running(launch);
  if (launch.start_marker == Marker::gate)
    launch.stream_state->device.note_gate(placed ? 0 : kGateLimitNs);
  DeferredStop::settle(launch, placed ? marker : Marker::polled);
  return placed;
}

int64_t note_busy(const Launch& launch, const CachedLaunch& cached, uint64_t position) {
  StreamState& stream = *cached.stream_state;
  DeviceQueues& device = stream.device;
  const bool is_copy = launch.engine != CopyEngine::none;
  const bool needs_queue = !is_copy && !stream.has_kernels.load(kRelaxed);
  const int64_t waited_ns =
      needs_queue && device.may_lack_free_queue() ? await_free_queue(device) : 0;
  if (!is_copy && !launch.is_programmatic) device.note_command_behind(stream, position - 1);
  device.note_busy(stream, *cached.row_state, is_copy);
  return waited_ns;
}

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
  const bool is_copy = launch.engine != CopyEngine::none;
  stream.follows_copy.store(is_copy, kRelaxed);
  // It leaves another stream the only busy one, which may yet wait for it, as the legacy one does.
  if (is_copy) other_commands.fetch_add(1, kRelaxed);
  if (!cached.row_state->was_launched.load(kRelaxed)) cached.row_state->was_launched = true;
  if (!launch.is_programmatic || !stream.follows_timed(position)) return;
  RowState* row = stream.timed_row.load(kRelaxed);
  if (row != nullptr && !row->precedes_programmatic.load(kRelaxed))
    row->precedes_programmatic = row->has_lost_overlap = true;
}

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
    // The main thread creates none while it waits. Another may be one of many, with a stream each.
    if (launch->expects_more_streams && is_synchronizing && thread->id == getpid())
      launch->expects_more_streams = false;
    place_trailing_stop(*launch, is_synchronizing);
  } else {
    DeferredStop::leave_to_polling(launch);
  }
  stream.lock.unlock(ticket);
  inside_hook = was_inside_hook;
}

void before_untimed_launch(const Launch& launch, const CachedLaunch& cached,
                           StreamLock::Ticket ticket) noexcept {
  StreamState& stream = *cached.stream_state;
  const uint64_t position = cached.history->launched() + 1;
  note_busy(launch, cached, position);
  stream.device.set_ends_in_stop_event(stream, false);
  note_command(launch, cached, position);
  TimedLaunch* previous = take_previous(cached, ticket);
  if (previous == nullptr) return;
  const ErrnoCancelGuard guard;
  const Context& context = *previous->context;
  if (launch.untimeable || previous->lacks_queue_room ||
      ThreadState::current->session.phase() != Session::Phase::timing) {
    DeferredStop::leave_to_polling(previous);
  } else if (launch.kind == WorkKind::kernel && previous->start_marker == Marker::gate) {
    place_deferred_stop(*previous, Marker::stamp);
  } else if (launch.is_programmatic) {
    const bool has_stamp = context.stamps.are_usable() && has_private_queue(*previous);
    place_deferred_stop(*previous, has_stamp ? Marker::stamp : Marker::polled);
  } else if (takes_copy_engine(launch, context)) {
    place_trailing_stop(*previous, true);
  } else {
    place_deferred_stop(*previous, Marker::event);
  }
}

}  // namespace gtime
