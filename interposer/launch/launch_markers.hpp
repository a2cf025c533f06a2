#pragma once

// Chooses and places the markers round a launch that is timed.

#include "launch/previous_launch.hpp"
#include "markers/marker_choice.hpp"

namespace gtime {

// The markers of one timed launch, whose stream's lock the thread holds.
class LaunchMarkers {
 public:
  LaunchMarkers(ThreadState& thread, const Launch& launch, const CachedLaunch& cached,
                TimedLaunch& timed)
      : thread_(thread),
        launch_(launch),
        cached_(cached),
        timed_(timed),
        context_(*timed.context),
        stream_(*cached.stream_state) {}

  // Both return false if the driver refused a marker.
  bool place_start(StreamLock::Ticket ticket, uint64_t position);
  bool place_stop();
  // In place of place_stop or after it, for a launch that will not be read.
  void withdraw();

 private:
  // `previous` is the deferred launch just before on the stream, or null once that is settled.
  bool choose(TimedLaunch*& previous, uint64_t position);
  void calibrate_if_due(TimedLaunch*& previous, uint64_t position, int64_t now_ns);
  LaunchSituation situation(const TimedLaunch* previous, uint64_t position, int64_t now_ns);
  bool expects_more_streams(const TimedLaunch* previous) const;
  bool precedes_kernel_soon() const;
  bool has_recent_start_event(int64_t now_ns) const;
  bool wants_gate();
  bool wants_spacer_kernels();
  QueuedMarkers::Queue queue() const { return {context_.serial, context_.info.spare_queue_places}; }
  bool has_queue_room(int32_t places);
  void check_queue_room(const TimedLaunch* previous, uint64_t position);
  // Tells the row of the launch before this one how soon it was followed.
  void note_next_launch(uint64_t position, int64_t now_ns);
  // Unless it exists.
  bool make_event(EventHandle& event, EventKind kind);
  bool follow(TimedLaunch& previous);
  bool place_own_start();
  void first_poll(EventHandle event, Poll& poll);
  void measure_poll_latency();
  void await_first_launches();
  void place_empty_bracket();
  void place_spacer_kernels(TimedLaunch* previous);
  void close_bracket();
  void open_gate();

  ThreadState& thread_;
  const Launch& launch_;
  const CachedLaunch& cached_;
  TimedLaunch& timed_;
  Context& context_;
  StreamState& stream_;
  MarkerChoice choice_;
  int32_t places_ = 0;               // that they take in the launch queue
  std::optional<uint32_t> bracket_;  // its number, while it is open on an oversubscribed device
  const uint64_t other_commands_ = other_commands.load(kRelaxed);
};

}  // namespace gtime
