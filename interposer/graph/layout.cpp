#include "graph/layout.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "session/session.hpp"

namespace gtime {
namespace {

constexpr uint32_t kUnpaired = UINT32_MAX;

class LayoutReader {
 public:
  LayoutReader(GraphReader& reader, const CaptureStacks* capture_stacks)
      : reader_(reader), capture_stacks_(capture_stacks) {}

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
    if (!reader_.pairs_by_order()) read_edges(begin);
  }

  void read_node(NodeHandle handle) {
    const NodeInfo info = reader_.describe(handle);
    GraphNode node{.handle = handle, .shape = info.shape, .kind = info.kind};
    if (info.kind == NodeKind::child) node.child_level = add_level(info.child, size());
    if (info.kind == NodeKind::kernel) {
      auto& known = kernels_[info.kernel];
      if (!known) known = std::make_shared<GraphKernel>(reader_.describe_kernel(info));
      node.kernel = known;
      if (capture_stacks_ != nullptr) node.stack = capture_stacks_->stack_of(handle, info.shape);
    }
    note_whole_reason(info.whole_reason);
    if (layout_.context == nullptr) layout_.context = info.context;
    if (info.context != nullptr && info.context != layout_.context) {
      note_whole_reason(WholeReason::several_contexts);
    }
    layout_.waits_for_outside = layout_.waits_for_outside || info.waits_for_outside;
    layout_.nodes.push_back(std::move(node));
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
        nodes[i].dependencies.push_back({from, edge.data});
        nodes[i].is_programmatic = nodes[i].is_programmatic || edge.is_programmatic;
        ++nodes[from].dependents;
        // Such kernels may count on running side by side, which an event between them would end.
        if (edge.data != 0 && !edge.is_programmatic) note_whole_reason(WholeReason::unknown_nodes);
      }
    }
  }

  GraphReader& reader_;
  const CaptureStacks* capture_stacks_;
  GraphLayout layout_;
  std::vector<GraphHandle> graphs_;  // by level
  std::unordered_map<WorkHandle, std::shared_ptr<const GraphKernel>> kernels_;
};

std::vector<uint32_t> all_of(const GraphLayout::Level& level) {
  std::vector<uint32_t> indices(level.end - level.begin);
  std::iota(indices.begin(), indices.end(), level.begin);
  return indices;
}

std::vector<uint32_t> exits_of(const GraphLayout& layout, const GraphLayout::Level& level) {
  std::vector<uint32_t> indices = all_of(level);
  std::erase_if(indices, [&](uint32_t index) { return layout.nodes[index].dependents > 0; });
  return indices;
}

std::optional<Pairing> pair_nodes(const GraphLayout& layout, uint32_t level,
                                  const GraphLayout& update, bool by_edges) {
  Pairing pairing{std::vector<uint32_t>(update.nodes.size(), kUnpaired)};
  std::vector<std::pair<uint32_t, uint32_t>> waiting;
  const auto begin_level = [&](const GraphLayout::Level& ours, const GraphLayout::Level& theirs) {
    const std::vector<uint32_t> left = by_edges ? exits_of(layout, ours) : all_of(ours);
    const std::vector<uint32_t> right = by_edges ? exits_of(update, theirs) : all_of(theirs);
    if (ours.end - ours.begin != theirs.end - theirs.begin || left.size() != right.size()) {
      return false;
    }
    // The driver keeps exit nodes in the order in which they became such, which it does not tell.
    if (by_edges && left.size() > 1) pairing.is_certain = false;
    for (size_t i = 0; i < left.size(); ++i) waiting.emplace_back(left[i], right[i]);
    return true;
  };
  if (!begin_level(layout.levels[level], update.levels[0])) return std::nullopt;
  std::vector<bool> taken(layout.nodes.size());
  while (!waiting.empty()) {
    const auto [index, update_index] = waiting.back();
    waiting.pop_back();
    if (pairing.indices[update_index] == index) continue;
    const GraphNode& ours = layout.nodes[index];
    const GraphNode& theirs = update.nodes[update_index];
    if (pairing.indices[update_index] != kUnpaired || taken[index] || ours.kind != theirs.kind ||
        ours.dependencies.size() != theirs.dependencies.size()) {
      return std::nullopt;
    }
    pairing.indices[update_index] = index;
    taken[index] = true;
    for (size_t i = 0; by_edges && i < ours.dependencies.size(); ++i) {
      waiting.emplace_back(ours.dependencies[i].node, theirs.dependencies[i].node);
    }
    if (ours.kind == NodeKind::child &&
        !begin_level(layout.levels[ours.child_level], update.levels[theirs.child_level])) {
      return std::nullopt;
    }
  }
  return pairing;
}

}  // namespace

bool GraphLayout::has_branches() const {
  return std::ranges::any_of(nodes,
                             [](const GraphNode& node) {
                               return node.dependents > 1 || node.dependencies.size() > 1;
                             }) ||
         std::ranges::any_of(levels,
                             [&](const Level& level) { return exits_of(*this, level).size() > 1; });
}

GraphLayout read_layout(GraphReader& reader, GraphHandle graph) {
  Session* session = Session::current();
  return LayoutReader(reader, session != nullptr ? session->capture_stacks() : nullptr).read(graph);
}

std::vector<NodeHandle> handles_of(const GraphLayout& layout) {
  std::vector<NodeHandle> handles(layout.nodes.size());
  std::ranges::transform(layout.nodes, handles.begin(), &GraphNode::handle);
  return handles;
}

std::optional<Pairing> pair_by_order(const GraphLayout& layout, uint32_t level,
                                     const GraphLayout& update) {
  return pair_nodes(layout, level, update, false);
}

std::optional<Pairing> pair_by_edges(const GraphLayout& layout, const GraphLayout& update) {
  return pair_nodes(layout, 0, update, true);
}

}  // namespace gtime
