#pragma once

#include <atomic>

#include "base/cpu.hpp"
#include "correction/reading.hpp"
#include "markers/stream_state.hpp"
#include "results/stratum.hpp"
#include "vendor/launch.hpp"

namespace gtime {

class Context;
struct TimedLaunch;

// One timed launch, from its hook until it has been read. With the runtime's timestamps this is all
// of it, and it fits two cache lines.
struct LaunchFacts {
  Context* context = nullptr;
  TimedLaunch* next = nullptr;
  Stratum* stratum = nullptr;
  uint64_t stream_uid = 0;      // launches of one stream finish in order
  uint64_t correlation_id = 0;  // not 0 if it has the runtime's timestamps, and no markers
  // In ticks from the launching thread; the drain thread turns them into nanoseconds.
  int64_t entered = 0;
  HostTimestamps timestamps;
  int32_t prepaid_ns = 0;
  uint32_t position = 0;  // the low bits of its position in its stream's LaunchHistory
  uint32_t row = 0;
  int32_t thread = 0;
  uint32_t weight = 1;
  uint32_t range_visits = 0;
  uint32_t blocks = 0;  // of a kernel
  uint32_t copies = 0;  // as in Timestamps::Call
  uint16_t stream = 0;  // there are fewer ids than this holds
  WorkKind kind = WorkKind::kernel;
  bool follows_synchronize = false;
  bool may_load_code = false;  // the launch call may have loaded the kernel's code

  bool is_kernel() const { return kind == WorkKind::kernel; }
};

static_assert(sizeof(LaunchFacts) <= 128);

// The rest, for a launch with markers.
struct MarkerFacts {
  StreamHandle stream_handle = nullptr;  // only for a deferred stop: it may have been destroyed
  StreamState* stream_state = nullptr;
  RowState* row_state = nullptr;
  int64_t queued_ns = 0;          // its place in the stream's Backlog
  int64_t after_calibration = 0;  // in ticks at first, as the other timestamps
  int64_t deferred_until_ns = 0;
  Poll start_poll;
  Poll stop_poll;
  Poll latency_probe;
  int32_t waited_ns = 0;           // for a free queue, the polling and a latency probe
  uint32_t previous_position = 0;  // of the launch whose stop is its start
  int32_t added_ns = 0;            // these three are as in Launch
  uint32_t replay = 0;
  SamplePhase sample_phase = SamplePhase::none;
  Staging staging;
  Submission submission = Submission::at_end_of_call;
  CopyEngine engine = CopyEngine::none;
  Marker start_marker = Marker::event;
  bool has_done_event = false;  // its stop was deferred or polled
  bool is_programmatic = false;
  bool has_calibration_event = false;  // whether that was recorded
  bool has_empty_bracket = false;
  bool follows_copy = false;
  bool follows_pause = false;      // its stream has had nothing to time for a while
  bool has_warm_up_event = false;  // its stop event was recorded once before its start event
  bool has_spacer_kernels = false;
  bool stop_came_late = false;    // a deferred one, after the launch had ended
  bool lacks_queue_room = false;  // so that its markers must take no place there
  // It may be the first turn of a loop that creates a stream for each launch, and wait for the
  // last.
  bool expects_more_streams = false;
  bool shared_its_queue = false;  // another thread launched meanwhile, with too few queues
  bool reuses_start = false;      // the stop event of the launch before
  bool was_alone = true;          // no other stream was busy, but with copies
  std::optional<Reason> spoilt;
};

// The events and slots that can mark one launch, and that launch while they are out of the pool. It
// is itself the queue entry, linked through `next`, so no queue can fill before the pool is empty.
struct alignas(64) TimedLaunch : LaunchFacts, MarkerFacts {
  EventHandle start = nullptr;
  EventHandle stop = nullptr;
  // A third event, right after the stop. Most have none, and the drain thread passes it on.
  EventHandle calibration = nullptr;
  EventHandle before_empty = nullptr;  // after a copy; made when first needed
  // Without timing, and made when first needed: before the launch, and after it.
  EventHandle ready = nullptr;
  EventHandle done = nullptr;
  StampSlot* slots = nullptr;  // for the start and the stop; null without stamps
  // Whoever takes the launch from its DeferredStop replaces `deferred`, after all else.
  std::atomic<Marker> stop_marker = Marker::event;
  std::atomic<uint32_t> next_batch = 0;  // the pool's own
};
static_assert(sizeof(TimedLaunch) <= 320, "a timed launch would touch another cache line");

// The drain thread was the last to write a free one, so it is in another core's cache.
inline void prefetch(const TimedLaunch* launch) {
  prefetch_for_writing(launch, sizeof(TimedLaunch));
}

// An event's handle points to the driver's record of it, which the drain thread's core holds too.
// Left to miss one by one, its cache lines cost a CUDA launch 400 ns.
inline void prefetch_event(EventHandle event) {
  constexpr uintptr_t kRecordBytes = 640;
  prefetch_for_writing(event, kRecordBytes);
}

}  // namespace gtime
