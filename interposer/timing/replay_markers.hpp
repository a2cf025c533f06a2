#pragma once

// Which markers of an instrumented graph lie round which of its nodes.

#include <cstdint>
#include <optional>
#include <vector>

namespace gtime {

struct NodeBracket {
  uint32_t start = 0;  // among the graph's stamps, or among its events
  uint32_t stop = 0;
  bool has_events = false;
  // The stop stamp, or the kernel itself, is launched before the work ahead of it has ended.
  bool overlaps_launch = false;
};

struct ReplayMarkers {
  std::vector<std::optional<NodeBracket>> brackets;  // for each node of the layout
  std::vector<NodeBracket> empty_brackets;           // round gtime's empty kernels
  uint32_t stamps = 0;
  uint32_t events = 0;
  std::optional<uint32_t> event_before_first_stamp;
  int64_t added_ns = 0;  // about how much longer they make a replay
  bool has_branches = false;
};

}  // namespace gtime
