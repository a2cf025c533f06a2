#pragma once

// What the launching threads and the drain thread know of one of the program's streams, and of one
// row's launches, in order to choose the next launch's markers. Neither is ever freed.

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/cpu.hpp"
#include "markers/queued_markers.hpp"
#include "markers/stream_lock.hpp"

namespace gtime {

class DeviceQueues;

// A row with fewer times could not well be estimated from them.
inline constexpr uint8_t kFewTimes = 8;

struct RowState {
  std::atomic<int64_t> typical_ns = 0;  // 0 until a launch has been timed
  std::atomic<uint8_t> times = 0;       // of its launches, up to 255
  std::atomic<bool> was_launched = false;
  std::atomic<bool> has_finished = false;
  std::atomic<uint8_t> awaited = 0;                 // launches that their own thread has polled
  std::atomic<bool> precedes_programmatic = false;  // a programmatic launch has followed one
  std::atomic<bool> has_lost_overlap = false;       // to events that could not be deferred
  // Whether another kernel followed its latest launch before a gate would have given up.
  // `unseen` is for good: a gate has given up, as when the program waits without a call.
  enum class Next : uint8_t { unknown, soon, late, unseen };
  std::atomic<Next> next_kernel = Next::unknown;
  uint8_t missed_gates = 0;                     // in a row; the drain thread's own
  std::atomic<uint8_t> first_gated = 0;         // how many of its first launches were
  std::atomic<uint8_t> first_with_spacers = 0;  // likewise
};

// Estimates how much work a stream has queued, from the typical times of its timed launches.
class Backlog {
 public:
  int64_t ns(int64_t now_ns) const {
    return std::max<int64_t>(0, queued_ns_.load(kRelaxed) + origin_ns_.load(kRelaxed) - now_ns);
  }
  // For the launching thread. Returns the sum of all work so far, which places this launch.
  int64_t add(int64_t work_ns, int64_t now_ns) {
    const int64_t before_ns = queued_ns_.load(kRelaxed);
    if (ns(now_ns) == 0) note_reached(before_ns, now_ns);
    queued_ns_.store(before_ns + work_ns, kRelaxed);
    return before_ns + work_ns;
  }
  void note_reached(int64_t queued_ns, int64_t now_ns) {
    origin_ns_.store(now_ns - queued_ns, kRelaxed);
  }
  void clear() { note_reached(queued_ns_.load(kRelaxed), 0); }

 private:
  std::atomic<int64_t> queued_ns_ = 0;
  std::atomic<int64_t> origin_ns_ = 0;
};

// A launch that is only counted touches just the first cache line.
struct alignas(64) StreamState {
  // A stream counts as busy from a launch until two passes of the drain thread have found no work.
  enum class Use : uint8_t { idle, fading, busy };

  explicit StreamState(DeviceQueues& queues) : device(queues) {}

  StreamLock lock;
  DeviceQueues& device;
  std::atomic<Use> use = Use::idle;
  std::atomic<bool> follows_copy = false;        // its last command took a copy engine
  std::atomic<bool> has_kernels = false;         // or other work than copies, since it became busy
  std::atomic<bool> ends_in_stop_event = false;  // which may be blocking its queue
  std::atomic<bool> may_block = false;  // it has had a command behind a kernel since it became busy
  Backlog backlog;
  // The latest timed launch, and its position in the stream's LaunchHistory.
  std::atomic<RowState*> timed_row = nullptr;
  std::atomic<uint64_t> timed_position = 0;
  std::atomic<int64_t> timed_ns = 0;
  // If it ended in an event, the count of other commands in the process at that time; else 0.
  std::atomic<uint64_t> commands_at_stop_event = 0;
  std::atomic<int64_t> own_start_ns = 0;   // of the latest launch with a start event of its own
  std::atomic<int64_t> idle_start_ns = 0;  // the same for one that had no work ahead of it

  std::atomic<uint32_t> blocked_position = 0;  // of the latest launch with such a command behind it
  std::atomic<uint8_t> latency_probes = 0;     // events that only measured how late polls are

  std::atomic<int32_t> unread_replays = 0;  // of graphs

  std::atomic<uint32_t> flushed_at_check = 0;  // by TimestampReader::overdue_check()

  QueuedMarkers queued_markers;

  // For DeviceQueues.
  std::atomic<bool> is_listed = false;
  StreamState* next_listed = nullptr;

  // For a launch on it. False if it had become idle.
  bool stays_busy() {
    Use known = use.load(kRelaxed);
    return GTIME_LIKELY(known == Use::busy) ||
           (known == Use::fading && use.compare_exchange_strong(known, Use::busy));
  }
  // Whether the launch at this position comes directly after a timed one.
  bool follows_timed(uint64_t position) const {
    return timed_position.load(std::memory_order_relaxed) + 1 == position;
  }
};

}  // namespace gtime
