#pragma once

// Reads the nodes and edges of a graph and of all its child graphs into one list, and matches the
// nodes of an update to them.

#include <memory>

#include "graph/graph_api.hpp"

namespace gtime {

struct GraphNode {
  struct Dependency {
    uint32_t node = 0;
    uint64_t data = 0;
  };

  NodeHandle handle = nullptr;
  std::shared_ptr<const GraphKernel> kernel;
  std::vector<Dependency> dependencies;
  Shape shape;
  uint32_t stack = 0;  // of its capture
  uint32_t dependents = 0;
  uint32_t child_level = 0;
  NodeKind kind = NodeKind::other;
  bool is_enabled = true;
  bool is_programmatic = false;
};

struct GraphLayout {
  // One graph's own nodes. The first is the outermost, and a child comes after its parent.
  struct Level {
    uint32_t parent = 0;  // the node that holds it
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  std::vector<GraphNode> nodes;
  std::vector<Level> levels;
  std::optional<WholeReason> whole_reason;  // why it cannot be instrumented
  ContextHandle context = nullptr;          // of its kernels; null if unknown
  bool waits_for_outside = false;

  bool has_branches() const;
};

// Throws CannotInstrument.
GraphLayout read_layout(GraphReader& reader, GraphHandle graph);
std::vector<NodeHandle> handles_of(const GraphLayout& layout);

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
