#pragma once

// Places the markers round a launch, and the deferred stop of the launch before it.

#include "markers/marker_choice.hpp"
#include "session/thread_state.hpp"
#include "vendor/launch.hpp"

namespace gtime {

// Counts, from 1, the process's stream commands that get no markers.
inline constinit std::atomic<uint64_t> other_commands = 1;

// Gives the device's deferred launch a stop event if it is the thread's own and that does no harm,
// and else leaves it to polling. `thread` may be null, and holds no stream's lock. It keeps errno.
void end_deferral(ThreadState* thread, DeviceQueues& device, bool is_synchronizing) noexcept;

// Whether a launch that is not timed must call the next function, once it holds its stream's lock.
[[gnu::always_inline]] inline bool changes_stream_state(const Launch& launch,
                                                        const StreamState& stream) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  return stream.use.load(kRelaxed) != StreamState::Use::busy || launch.is_programmatic ||
         stream.follows_copy.load(kRelaxed) != (launch.engine != CopyEngine::none) ||
         stream.device.deferred.is_set();
}
// It keeps errno.
void before_untimed_launch(const Launch& launch, const CachedLaunch& cached,
                           StreamLock::Ticket ticket) noexcept;

// The markers of one timed launch, whose stream's lock the thread holds.
class LaunchMarkers {
 public:
  LaunchMarkers(ThreadState& thread, const Launch& launch, const CachedLaunch& cached,
                TimedLaunch& timed)
      : thread_(thread),
        launch_(launch),
        cached_(cached),
        timed_(timed),
        context_(*timed.context) {}

  // Both return false if the driver refused a marker.
  bool place_start(StreamLock::Ticket ticket, uint64_t position);
  bool place_stop();
  // In place of place_stop or after it, for a launch that will not be read.
  void withdraw();

 private:
  LaunchSituation situation(const TimedLaunch* previous, uint64_t position, int64_t now_ns);
  bool wants_gate();
  // Tells the row of the launch before this one how soon it was followed.
  void note_next_launch(uint64_t position, int64_t now_ns);
  // Unless it exists.
  bool make_event(EventHandle& event, EventKind kind);
  bool follow(TimedLaunch& previous);
  bool place_own_start();
  void first_poll(EventHandle event, Poll& poll);
  void open_gate();

  ThreadState& thread_;
  const Launch& launch_;
  const CachedLaunch& cached_;
  TimedLaunch& timed_;
  Context& context_;
  MarkerChoice choice_;
  const uint64_t other_commands_ = other_commands.load(std::memory_order_relaxed);
};

}  // namespace gtime
