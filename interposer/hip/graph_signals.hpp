#pragma once

// Stands between ROCm 6.2 to 7.0 and HSA, because of two faults in how they trace a graph.
//
// Its kernels' times are appended to one list without a lock: by the runtime's own thread, and by a
// launching thread that wants one of their signals back. That corrupts the heap. Later releases
// reuse no signal whose time is unread. To the same end, a replay's first signal is shown as busy
// until then, and the runtime makes a new one. Signals are reused in order, so the rest are safe
// too.
//
// And the list can lose its last time (graph_packets.hpp), which is kept here.

#include <link.h>

#include "hip_abi/tracer.hpp"
#include "loader/hook.hpp"

namespace gtime::hip::graph_signals {

inline constexpr size_t kMaxRuntimes = Hook::kWrappers;

constexpr bool are_needed_on(int version) {
  return version >= version_of(6, 2) && version < version_of(7, 1);
}

// Once for each runtime, with an index of its own.
void wrap_imports(const link_map& runtime, size_t index);

// What the runtime does on this thread, as its tracer sees it.
void note_api_call();
void note_graph_launch();
void note_dispatch_question(bool is_in_traced_graph_launch);
void note_record();

// The last time that this thread had from HSA between its last two questions, if any.
DispatchTime last_asked_time();

}  // namespace gtime::hip::graph_signals
