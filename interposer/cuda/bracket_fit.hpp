#pragma once

#include "stats/bracket.hpp"

namespace gtime::cuda {

// The constants that turn the time between two CUDA events into a kernel's. They were fitted
// against CUPTI with driver 580: an event node's cost and the staging on an H100, the rest on an
// H200.
inline constexpr BracketFit kHopperFit{.excess_when_busy = 2.28,
                                       .excess_when_idle = 0.96,
                                       .stream_cost = 2.65,
                                       .unhindered_stop = 0.7,
                                       .empty_kernel = 0.45,
                                       .blocking_call = 4,
                                       .blocking_call_records = 3,
                                       .excess_in_graph = 2.05,
                                       .event_node_cost = 1.9,
                                       .record_tail = 0.28,
                                       .launch_tail = 1.0 / 16,
                                       .stalled_records = 0,
                                       .busy_record_ns = 0,
                                       .assumed_empty_pair_ns = 1290,
                                       .stages_by_mib = true};

}  // namespace gtime::cuda
