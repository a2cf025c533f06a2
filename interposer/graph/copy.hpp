#pragma once

#include "config/settings.hpp"
#include "graph/layout.hpp"

namespace gtime {

// A part of --graph-memory, by estimate. Copies and twins have half each, so that neither can crowd
// the other out.
class MemoryClaim {
 public:
  enum Use { kCopies, kTwins };

  // Throws WholeOnly if there is no room.
  MemoryClaim(Use use, uint64_t bytes, const Settings& settings);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim() { claimed_bytes_[use_] -= bytes_; }

  static bool is_nearly_full(Use use, const Settings& settings);

 private:
  static constinit inline std::array<std::atomic<uint64_t>, 2> claimed_bytes_{};

  Use use_;
  uint64_t bytes_;
};

// A clone of a graph, with its nodes in the order of a layout. Its constructor throws WholeOnly.
class GraphCopy {
 public:
  // `nodes` are the source's, in that order.
  GraphCopy(GraphCopier& owner, GraphHandle source, const Layout& layout,
            std::span<const NodeHandle> nodes);
  GraphCopy(const GraphCopy&) = delete;
  GraphCopy& operator=(const GraphCopy&) = delete;

  GraphHandle graph() const { return graph_.get(); }
  GraphHandle graph_of(const Layout& layout, size_t level) const;
  std::span<const NodeHandle> nodes() const { return nodes_; }

  // Gives a child node the graph that `update` was read from.
  void replace_child(GraphReader& reader, uint32_t place, GraphHandle child,
                     const Pairing& pairing);
  void make_empty(GraphHandle graph, uint32_t place) {
    nodes_[place] = copier.make_empty(graph, nodes_[place]);
  }
  // For when the driver may have let go of it already.
  void abandon() { graph_.get_deleter().copier = nullptr; }

  GraphCopier& copier;

 private:
  struct Destroy {
    GraphCopier* copier;
    void operator()(GraphHandle graph) const {
      if (copier != nullptr) copier->destroy_graph(graph);
    }
  };

  std::unique_ptr<void, Destroy> graph_;
  std::vector<NodeHandle> nodes_;
};

}  // namespace gtime
