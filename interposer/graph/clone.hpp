#pragma once

// Private clones of the program's graphs, from which instrumented graphs are built, and the limit
// on their memory.

#include "config/settings.hpp"
#include "graph/pairing.hpp"

namespace gtime {

// An estimated part of --graph-memory. Clones and instrumented graphs have half each, so that
// neither can squeeze the other out.
class MemoryReservation {
 public:
  enum Use { kClones, kInstrumented };

  // Throws CannotInstrument if there is no room.
  MemoryReservation(Use use, uint64_t bytes, const Settings& settings);
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation() { reserved_bytes_[use_] -= bytes_; }

  static bool is_nearly_full(Use use, const Settings& settings);

 private:
  static constinit inline std::array<std::atomic<uint64_t>, 2> reserved_bytes_{};

  Use use_;
  uint64_t bytes_;
};

// A clone of a graph, with its nodes in the order of a layout. Its constructor throws
// CannotInstrument.
class GraphClone {
 public:
  // `nodes` are the source's, in that order.
  GraphClone(GraphEditor& owner, GraphHandle source, const GraphLayout& layout,
             std::span<const NodeHandle> nodes);

  GraphHandle graph() const { return graph_.get(); }
  GraphHandle graph_of(const GraphLayout& layout, size_t level) const;
  std::span<const NodeHandle> nodes() const { return nodes_; }

  // Gives a child node the graph that `update` was read from.
  void replace_child(GraphReader& reader, uint32_t index, GraphHandle child,
                     const Pairing& pairing);
  void make_empty(GraphHandle graph, uint32_t index) {
    nodes_[index] = editor.make_empty(graph, nodes_[index]);
  }
  // For when the driver may have let go of it already.
  void abandon() { graph_.get_deleter().editor = nullptr; }

  GraphEditor& editor;

 private:
  struct Destroy {
    GraphEditor* editor;
    void operator()(GraphHandle graph) const {
      if (editor != nullptr) editor->destroy_graph(graph);
    }
  };

  std::unique_ptr<void, Destroy> graph_;
  std::vector<NodeHandle> nodes_;
};

}  // namespace gtime
