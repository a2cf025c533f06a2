#pragma once

// What a command means for the launch before it: it may give that one its deferred stop marker.

#include "session/thread_state.hpp"
#include "vendor/launch.hpp"

namespace gtime {

// Counts, from 1, the process's copies, and its stream commands that get no markers.
inline constinit std::atomic<uint64_t> other_commands = 1;

// Gives the device's deferred launch a stop event if it is the thread's own and that does no harm,
// and else leaves it to polling. `thread` may be null, and holds no stream's lock. It keeps errno.
void end_deferral(ThreadState* thread, DeviceQueues& device, bool is_synchronizing) noexcept;

// Whether a launch that is not timed must call the next function, once it holds its stream's lock.
[[gnu::always_inline]] inline bool changes_stream_state(const Launch& launch, StreamState& stream) {
  return GTIME_UNLIKELY(!stream.stays_busy()) || GTIME_UNLIKELY(launch.is_programmatic) ||
         launch.engine != CopyEngine::none || GTIME_UNLIKELY(stream.follows_copy.load(kRelaxed)) ||
         GTIME_UNLIKELY(stream.ends_in_stop_event.load(kRelaxed)) ||
         GTIME_UNLIKELY(stream.device.deferred.is_set());
}
// It keeps errno.
void before_untimed_launch(const Launch& launch, const CachedLaunch& cached,
                           StreamLock::Ticket ticket) noexcept;

// The rest are for a thread that holds the stream's lock.

// First of all. Returns how long it has waited for a free queue.
int64_t note_busy(const Launch& launch, const CachedLaunch& cached, uint64_t position);
// The deferred launch, if it is the one just before on this stream. Any other is left to polling.
TimedLaunch* take_previous(const CachedLaunch& cached, StreamLock::Ticket ticket);
// For a launch that the caller has taken. False if it is left to polling instead.
bool place_deferred_stop(TimedLaunch& launch, Marker marker);
void note_command(const Launch& launch, const CachedLaunch& cached, uint64_t position);
// Whether it may go round the queue of kernels, where a marker would not.
bool takes_copy_engine(const Launch& launch, const Context& context);

}  // namespace gtime
