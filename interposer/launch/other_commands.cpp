#include "launch/other_commands.hpp"

#include "base/guards.hpp"
#include "launch/previous_launch.hpp"
#include "session/session.hpp"

namespace gtime {
namespace {

// The calling thread's state, if it has launched in this process and is in no hook.
ThreadState* launching_thread() {
  ThreadState* thread = ThreadState::current;
  return thread != nullptr && !inside_hook && &thread->session == Session::current() ? thread
                                                                                     : nullptr;
}

// Null unless it is the stream of the calling thread's latest timed launch.
StreamState* timed_stream_of(CommandStream stream) {
  const ThreadState* thread = launching_thread();
  return thread != nullptr && stream.handle == thread->timed_stream_handle ? thread->timed_stream
                                                                           : nullptr;
}

template <class Work>
void with_stream(Vendor& vendor, CommandStream stream, const Work& work) noexcept {
  if (inside_hook || Generation::is_bypass(Generation::now())) return;
  const ErrnoCancelGuard guard;
  inside_hook = true;
  Session::run_or_give_up([&] {
    // In a capture, the command only becomes a node.
    ThreadState* thread = vendor.runs_now(stream.handle) ? ThreadState::open() : nullptr;
    if (thread == nullptr || thread->session.phase() != Session::Phase::timing) return;
    if (const auto* known = thread->cache.find_stream(vendor, stream.handle)) work(*thread, *known);
  });
  inside_hook = false;
}

template <class Work>
void with_host_waits(Vendor& vendor, CommandStream stream, const Work& work) noexcept {
  with_stream(vendor, stream, [&](ThreadState& /*thread*/, const LaunchCache::KnownStream& known) {
    work(known.local_pool->context->host_waits, known.waits);
  });
}

}  // namespace

void before_command(CommandStream stream) noexcept {
  if (!inside_hook) other_commands.fetch_add(1, kRelaxed);
  end_deferrals_on(stream);
}

void end_deferrals_on(CommandStream stream) noexcept {
  Session* session = Session::current();
  if (session == nullptr || inside_hook) return;
  for (DeviceQueues* device = session->first_queues(); device != nullptr; device = device->next) {
    if (!device->deferred.is_set()) continue;
    const bool is_behind = stream.handle == nullptr || stream.is_default ||
                           device->deferred.is_on_default_stream() ||
                           device->deferred.stream() == stream.handle;
    if (is_behind) end_deferral(launching_thread(), *device, false);
  }
}

void before_synchronize() noexcept {
  ThreadState* thread = launching_thread();
  if (thread == nullptr) return;
  thread->has_recorded_event = false;
  if (thread->deferred_stream == nullptr) return;
  // Another thread's launch may yet get its next command in time.
  DeviceQueues& device = thread->deferred_stream->device;
  if (device.deferred.is_of(thread->id)) end_deferral(thread, device, true);
}

void after_synchronize(CommandStream stream) noexcept {
  ThreadState* thread = launching_thread();
  if (thread == nullptr || thread->timed_stream == nullptr) return;
  if (stream.handle != nullptr && stream.handle != thread->timed_stream_handle) return;
  // The drain thread would find out too, but later than a program moves on to its next stream.
  if (std::exchange(thread->has_synchronized, true)) return;
  thread->timed_stream->device.note_idle(*thread->timed_stream);
  thread->session.read_soon();
}

void flush_overdue_timestamps() noexcept {
  if (ThreadState* thread = launching_thread()) thread->session.flush_overdue_timestamps();
}

std::optional<int64_t> before_blocking_call() noexcept {
  ThreadState* thread = inside_hook ? nullptr : ThreadState::open_if_tracing();
  return thread != nullptr ? thread->tracer.begin_blocking() : std::nullopt;
}

void after_blocking_call(CallKind kind, int64_t began) noexcept {
  if (ThreadState* thread = launching_thread())
    thread->tracer.end_blocking(kind, began, thread->origins);
}

void before_uncounted_copy(CommandStream stream) noexcept {
  before_command(stream);
  if (StreamState* timed = timed_stream_of(stream)) timed->follows_copy.store(true, kRelaxed);
}

std::shared_ptr<Context> open_context(Vendor& vendor, StreamHandle stream) noexcept {
  std::shared_ptr<Context> context;
  with_stream(vendor, {stream}, [&](ThreadState& thread, const LaunchCache::KnownStream& known) {
    context = known.local_pool->context;
    if (known.local_pool->spare == nullptr) thread.cache.refill(*known.local_pool);
  });
  return context;
}

void before_host_wait(Vendor& vendor, CommandStream stream) noexcept {
  before_command(stream);
  Generation::await_resume();
  // That loads gtime's kernels.
  open_context(vendor, stream.handle);
}

void after_host_wait(Vendor& vendor, CommandStream stream) noexcept {
  with_host_waits(vendor, stream, [&](HostWaits& waits, const HostWaits::Stream& known) {
    waits.note_wait(known, stream.handle);
  });
}

void after_event_record(Vendor& vendor, CommandStream stream, EventHandle event) noexcept {
  if (ThreadState* thread = launching_thread(); thread != nullptr && Generation::if_no_capture())
    thread->has_recorded_event = true;
  StreamState* timed = timed_stream_of(stream);
  if (timed != nullptr && timed->device.has_stop_events() &&
      !timed->device.has_card_alone(*timed)) {
    const ErrnoCancelGuard guard;
    Generation::run_if_no_capture([&] {
      if (vendor.has_timing(event))
        timed->device.note_command_behind(*timed, timed->timed_position);
    });
  }
  if (!HostWaits::any_in_process()) return;
  with_host_waits(vendor, stream, [&](HostWaits& waits, const HostWaits::Stream& known) {
    waits.note_event_record(known, event);
  });
}

void before_event_wait(Vendor& vendor, CommandStream stream) noexcept {
  before_command(stream);
  const Session* session = Session::current();
  if (session == nullptr || inside_hook || timed_stream_of(stream) != nullptr) return;
  const ErrnoCancelGuard guard;
  if (!vendor.runs_now(stream.handle)) return;
  const RelaxedCaptureMode relaxed(vendor);
  const std::optional<StreamInfo> info = vendor.describe_stream(stream.handle);
  if (info && !session->has_opened(info->context)) open_context(vendor, stream.handle);
}

void after_event_wait(Vendor& vendor, CommandStream stream, EventHandle event) noexcept {
  if (!HostWaits::any_in_process()) return;
  with_host_waits(vendor, stream, [&](HostWaits& waits, const HostWaits::Stream& known) {
    waits.note_event_wait(known, stream.handle, event);
  });
}

}  // namespace gtime
