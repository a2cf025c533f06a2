#include "graph/layout.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "session/session.hpp"

namespace gtime {
namespace {

class LayoutReader {
 public:
  LayoutReader(GraphReader& reader, const CaptureOrigins* capture_origins, bool wants_edges)
      : reader_(reader), capture_origins_(capture_origins) {
    layout_.has_edges = wants_edges;
  }

  GraphLayout read(GraphHandle outermost) && {
    add_level(outermost, 0);
    for (size_t level = 0; level < graphs_.size(); ++level) read_level(level);
    return std::move(layout_);
  }

 private:
  uint32_t size() const { return static_cast<uint32_t>(layout_.nodes.size()); }

  uint32_t add_level(GraphHandle graph, uint32_t parent) {
    graphs_.push_back(graph);
    layout_.levels.push_back({.parent = parent});
    return static_cast<uint32_t>(graphs_.size() - 1);
  }

  void note_whole_reason(std::optional<WholeReason> whole_reason) {
    if (!layout_.whole_reason) layout_.whole_reason = whole_reason;
  }

  void read_level(size_t level) {
    const std::vector<NodeHandle> handles = reader_.nodes(graphs_[level]);
    const uint32_t begin = size();
    if (level == 0) layout_.nodes.reserve(handles.size());
    for (NodeHandle handle : handles) read_node(handle);
    layout_.levels[level].begin = begin;
    layout_.levels[level].end = size();
    if (layout_.has_edges) read_edges(begin);
  }

  void read_node(NodeHandle handle) {
    const NodeInfo info = reader_.describe(handle);
    GraphNode node{.handle = handle, .shape = info.shape, .kind = info.kind};
    if (info.kind == NodeKind::child) node.child_level = add_level(info.child, size());
    if (info.kind == NodeKind::kernel) {
      auto& known = kernels_[info.kernel];
      if (!known) known = std::make_shared<GraphKernel>(reader_.describe_kernel(info));
      node.kernel = known;
      if (capture_origins_ != nullptr)
        node.origin = capture_origins_->origin_of(handle, info.shape);
    }
    note_whole_reason(info.whole_reason);
    if (layout_.context == nullptr) layout_.context = info.context;
    if (info.context != nullptr && info.context != layout_.context) {
      note_whole_reason(WholeReason::several_contexts);
    }
    if (info.transfer) node.transfer = std::make_shared<Launch>(*info.transfer);
    for (GraphHandle body : info.bodies) read_body(body);
    layout_.nodes.push_back(std::move(node));
  }

  void read_body(GraphHandle graph) {
    GraphLayout body = LayoutReader(reader_, capture_origins_, layout_.has_edges).read(graph);
    std::ranges::copy_if(body.nodes, std::back_inserter(layout_.in_bodies),
                         [](const GraphNode& node) { return node.kernel != nullptr; });
    std::ranges::move(body.in_bodies, std::back_inserter(layout_.in_bodies));
  }

  void read_edges(uint32_t begin) {
    std::vector<GraphNode>& nodes = layout_.nodes;
    // Most edges come from the node just before, and then this is never filled.
    std::unordered_map<NodeHandle, uint32_t> indices;
    const auto index_of = [&](NodeHandle handle, uint32_t dependent) {
      if (dependent > begin && nodes[dependent - 1].handle == handle) return dependent - 1;
      if (indices.empty()) {
        for (uint32_t i = begin; i < size(); ++i) indices[nodes[i].handle] = i;
      }
      return indices.at(handle);
    };
    std::vector<Edge> edges;
    for (uint32_t i = begin; i < size(); ++i) {
      edges.clear();
      reader_.add_edges_into(nodes[i].handle, edges);
      for (const Edge& edge : edges) {
        const uint32_t from = index_of(edge.from, i);
        nodes[i].dependencies.push_back({from, edge.kind});
        nodes[i].is_programmatic = nodes[i].is_programmatic || edge.kind == EdgeKind::programmatic;
        ++nodes[from].dependents;
        // Such kernels may count on running side by side, which a marker between them would end.
        if (edge.kind == EdgeKind::other) note_whole_reason(WholeReason::unknown_nodes);
      }
    }
  }

  GraphReader& reader_;
  const CaptureOrigins* capture_origins_;
  GraphLayout layout_;
  std::vector<GraphHandle> graphs_;  // by level
  std::unordered_map<WorkHandle, std::shared_ptr<const GraphKernel>> kernels_;
};

}  // namespace

std::vector<uint32_t> GraphLayout::in_run_order(uint32_t level) const {
  const auto [parent, begin, end] = levels[level];
  std::vector<uint32_t> unplaced(end - begin);  // of each node's dependents
  std::vector<uint32_t> order;
  for (uint32_t i = begin; i < end; ++i) {
    unplaced[i - begin] = nodes[i].dependents;
    if (nodes[i].dependents == 0) order.push_back(i);
  }
  for (size_t next = 0; next < order.size(); ++next) {
    for (const GraphNode::Dependency& dependency : nodes[order[next]].dependencies) {
      if (--unplaced[dependency.node - begin] == 0) order.push_back(dependency.node);
    }
  }
  std::ranges::reverse(order);
  return order;
}

// It covers the graph with paths. A node continues those of its dependencies, and begins new ones
// only if it needs more.
uint32_t GraphLayout::width() const {
  std::vector<uint32_t> widths(levels.size());
  std::vector<uint32_t> paths(nodes.size());  // that end in each node so far
  std::vector<uint32_t> followed(nodes.size());
  for (auto level = static_cast<uint32_t>(levels.size()); level-- > 0;) {
    for (const uint32_t index : in_run_order(level)) {
      const GraphNode& node = nodes[index];
      const uint32_t needed =
          node.kind == NodeKind::child ? std::max(1U, widths[node.child_level]) : 1;
      for (const auto& [before, kind] : node.dependencies) {
        const bool is_last = ++followed[before] == nodes[before].dependents;
        const uint32_t taken = is_last ? paths[before] : std::min(paths[before], 1U);
        paths[before] -= taken;
        paths[index] += taken;
      }
      widths[level] += needed - std::min(needed, paths[index]);
      paths[index] = std::max(needed, paths[index]);
    }
  }
  return widths[0];
}

GraphLayout read_layout(GraphReader& reader, GraphHandle graph, bool wants_edges) {
  Session* session = Session::current();
  return LayoutReader(reader, session != nullptr ? &session->capture_origins() : nullptr,
                      wants_edges)
      .read(graph);
}

std::vector<NodeHandle> handles_of(const GraphLayout& layout) {
  std::vector<NodeHandle> handles(layout.nodes.size());
  std::ranges::transform(layout.nodes, handles.begin(), &GraphNode::handle);
  return handles;
}

}  // namespace gtime
