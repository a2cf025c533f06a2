#pragma once

#include <string_view>

#include "vendor/assumed_costs.hpp"

namespace gtime::cuda {

// As seen against CUPTI on H100s and H200s with driver 580. The report says where they stand in for
// a measurement.
inline constexpr AssumedCosts kAssumedCosts{.excess_when_busy = 2.1,
                                            .excess_when_idle = 1,
                                            .blocking_call = 6.5,
                                            .excess_in_graph = 2.05,
                                            .front_end_gap = 4.4,
                                            .bus_delay = 1.15,
                                            .empty_pair_ns = 1290,
                                            .shortest_ns = 600,
                                            .empty_kernel_ns = 575,
                                            .has_quick_records = true,
                                            .stages_by_mib = true};

// CUPTI reads every kernel longer on an H100 than on an H200.
constexpr AssumedCosts assumed_costs_of(std::string_view device_name) {
  AssumedCosts costs = kAssumedCosts;
  if (device_name.find("H100") != std::string_view::npos) costs.empty_kernel_ns = 730;
  return costs;
}

}  // namespace gtime::cuda
