#pragma once

#include "vendor/assumed_costs.hpp"

namespace gtime::cuda {

// As seen against CUPTI on H100s and H200s with driver 580. The report says where they stand in for
// a measurement.
inline constexpr AssumedCosts kAssumedCosts{.excess_when_busy = 2.1,
                                            .excess_when_idle = 1,
                                            .blocking_call = 6.5,
                                            .excess_in_graph = 2.05,
                                            .event_node_cost = 1.9,
                                            .empty_pair_ns = 1290,
                                            .shortest_ns = 600,
                                            .has_quick_records = true,
                                            .stages_by_mib = true};

}  // namespace gtime::cuda
