#pragma once

// Matches the nodes of an update to those of the graph that it changes.

#include "graph/layout.hpp"

namespace gtime {

struct Pairing {
  std::vector<uint32_t> indices;  // for each node of the update, the node that it replaces
  bool is_certain = true;
};
// Pairs an update with a level of `layout` and all below it. No value if they do not match.
std::optional<Pairing> pair_by_order(const GraphLayout& layout, uint32_t level,
                                     const GraphLayout& update);
// As CUDA does: from the exit nodes, along the edges in their order.
std::optional<Pairing> pair_by_edges(const GraphLayout& layout, const GraphLayout& update);

}  // namespace gtime
