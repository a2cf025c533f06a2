#pragma once

// Takes out of the reading of a graph's node what its two markers add.

#include "vendor/assumed_costs.hpp"
#include "vendor/launch.hpp"

namespace gtime {

struct NodeReading {
  int64_t raw_ns = 0;
  bool has_events = false;
  bool overlaps_launch = false;      // as in a NodeBracket
  const Launch* transfer = nullptr;  // null for a kernel
};

// What each kind of marker adds to the reading of a kernel in this graph.
struct NodeExcess {
  int64_t stamps_ns = 0;
  int64_t events_ns = 0;
};

struct NodeTime {
  int64_t duration_ns = 0;
  int64_t error_ns = 0;
};

NodeTime correct_node(const NodeReading& reading, const NodeExcess& excess,
                      const AssumedCosts& costs);

}  // namespace gtime
