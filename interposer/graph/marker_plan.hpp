#pragma once

// Plans the marker nodes that turn a graph into an instrumented one, such that it waits for nothing
// that the original would not have. docs/internals/graphs.md gives the reasons.

#include "graph/layout.hpp"
#include "timing/replay_markers.hpp"

namespace gtime {

struct MarkerOptions {
  bool has_stamps = false;
  bool has_events = false;
  // The kernels that outlast a stamp's launch, by node. Empty until they are known.
  std::vector<bool> is_long;
};

// It numbers the layout's nodes first, and the added ones after them.
struct MarkerPlan {
  enum class Kind : uint8_t { stamp, event, empty_kernel };
  struct Node {
    Kind kind = Kind::stamp;
    uint32_t level = 0;
    uint32_t marker = 0;  // as in a NodeBracket
  };
  struct Link {
    uint32_t from = 0;
    uint32_t to = 0;
    EdgeKind kind = EdgeKind::ordinary;
  };
  struct Links {
    std::vector<Link> removed;  // without those of disabled nodes, which go with them
    std::vector<Link> added;
  };

  std::vector<Node> added_nodes;
  std::vector<Links> links;  // by level
  ReplayMarkers markers;
};

MarkerPlan plan_markers(const GraphLayout& layout, const MarkerOptions& options);

}  // namespace gtime
