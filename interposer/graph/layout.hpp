#pragma once

// Reads the nodes and edges of a graph and of all its child graphs into one list.

#include <memory>

#include "graph/graph_api.hpp"
#include "stacks/capture_origins.hpp"

namespace gtime {

struct GraphNode {
  struct Dependency {
    uint32_t node = 0;
    EdgeKind kind = EdgeKind::ordinary;
  };

  NodeHandle handle = nullptr;
  std::shared_ptr<const GraphKernel> kernel;
  std::shared_ptr<const Launch> transfer;
  std::vector<Dependency> dependencies;
  Shape shape;
  CaptureOrigin origin;
  uint32_t dependents = 0;
  uint32_t child_level = 0;
  NodeKind kind = NodeKind::other;
  bool is_enabled = true;
  bool was_updated_while_disabled = false;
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
  bool has_edges = true;                    // otherwise they were not read
  bool runs_unseen = false;                 // the GPU may launch it too
  std::vector<GraphNode> in_bodies;  // the kernels of conditional nodes, which cannot be counted

  // A level's nodes, each after those that it depends on.
  std::vector<uint32_t> in_run_order(uint32_t level) const;
  // At least as many as the most branches that can run side by side.
  uint32_t width() const;
};

// Throws CannotInstrument.
GraphLayout read_layout(GraphReader& reader, GraphHandle graph, bool wants_edges = true);
std::vector<NodeHandle> handles_of(const GraphLayout& layout);

}  // namespace gtime
