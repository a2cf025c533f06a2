#pragma once

// Chooses a launch's markers: the cheapest or the truest of those that make no stream wait for
// anything that it would not have waited for. docs/internals/markers.md gives the reasons.

#include "correction/reading.hpp"

namespace gtime {

// What the choice depends on.
struct LaunchSituation {
  bool is_kernel = true;
  bool is_graph = false;  // the program's own: an instrumented one may come behind its upload
  bool takes_copy_engine = false;  // so that it would not block a queue of kernels
  bool is_programmatic = false;
  bool precedes_programmatic = false;
  bool precedes_kernel_soon = false;
  bool follows_copy = false;
  bool follows_pause = false;
  bool follows_deferred = false;    // the launch before it on its stream has no stop marker yet
  bool follows_gated = false;       // and its gate is still closed
  bool follows_stop_event = false;  // of the launch before it, which is recent
  bool lacks_queue_room = false;    // the program may need all that is left
  bool has_private_queue = true;
  bool is_beside_blocked_queue = false;  // which the driver could hand to a later stream
  bool is_alone = true;                  // no other stream is busy, but with copies
  bool may_miss_commands = false;        // gtime began late
  bool is_beside_capture = false;        // of any stream
  bool has_stamps = false;
  bool is_sampled = false;
  bool wants_gate = false;
  bool wants_spacer_kernels = false;
  int64_t typical_ns = 0;  // 0 if unknown
  int64_t backlog_ns = 0;
};

struct MarkerChoice {
  Marker start = Marker::event;
  Marker stop = Marker::event;  // an event, deferred or polled
  // A start event would stay in the copy's queue, and the way back would be in the reading. So a
  // stamp goes ahead of it.
  bool leaves_copy_queue = false;
  // One of the next launches behind a kernel that moved much memory starts about 0.9 µs late. Empty
  // kernels ahead of the start stamp take that delay.
  bool has_spacer_kernels = false;
  bool operator==(const MarkerChoice&) const = default;
};

// With this much work queued, the next command or the polling will come before the launch ends.
inline constexpr int64_t kDeepBacklogNs = 2'000'000;

MarkerChoice choose_markers(const LaunchSituation& launch);

}  // namespace gtime
