#include "graph/layout.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/session.hpp"

namespace gtime {
namespace {

constexpr uint32_t kUnpaired = UINT32_MAX;

class LayoutReading {
 public:
  explicit LayoutReading(GraphReader& reader) : reader_(reader) {}

  Layout read(GraphHandle outermost) && {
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

  void note_obstacle(std::optional<WholeReason> obstacle) {
    if (!layout_.obstacle) layout_.obstacle = obstacle;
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
      if (session_ != nullptr && session_->settings.stacks) {
        node.stack = session_->captures.stack_of(handle, info.shape);
      }
    }
    note_obstacle(info.obstacle);
    if (layout_.context == nullptr) layout_.context = info.context;
    if (info.context != nullptr && info.context != layout_.context) {
      note_obstacle(WholeReason::several_contexts);
    }
    layout_.waits_for_outside = layout_.waits_for_outside || info.waits_for_outside;
    layout_.nodes.push_back(std::move(node));
  }

  void read_edges(uint32_t begin) {
    std::vector<GraphNode>& nodes = layout_.nodes;
    // Most edges come from the node just before, and then this is never filled.
    std::unordered_map<NodeHandle, uint32_t> places;
    const auto place_of = [&](NodeHandle handle, uint32_t dependent) {
      if (dependent > begin && nodes[dependent - 1].handle == handle) return dependent - 1;
      if (places.empty()) {
        for (uint32_t i = begin; i < size(); ++i) places[nodes[i].handle] = i;
      }
      return places.at(handle);
    };
    std::vector<Edge> edges;
    for (uint32_t i = begin; i < size(); ++i) {
      edges.clear();
      reader_.add_edges_into(nodes[i].handle, edges);
      for (const Edge& edge : edges) {
        const uint32_t from = place_of(edge.from, i);
        nodes[i].dependencies.push_back({from, edge.data});
        nodes[i].is_programmatic = nodes[i].is_programmatic || edge.is_programmatic;
        ++nodes[from].dependents;
        // Such kernels may count on running side by side, which an event between them would end.
        if (edge.data != 0 && !edge.is_programmatic) note_obstacle(WholeReason::unknown_nodes);
      }
    }
  }

  GraphReader& reader_;
  const Session* session_ = Session::current();
  Layout layout_;
  std::vector<GraphHandle> graphs_;  // by level
  std::unordered_map<WorkHandle, std::shared_ptr<const GraphKernel>> kernels_;
};

std::vector<uint32_t> all_of(const Layout::Level& level) {
  std::vector<uint32_t> places(level.end - level.begin);
  std::iota(places.begin(), places.end(), level.begin);
  return places;
}

std::vector<uint32_t> exits_of(const Layout& layout, const Layout::Level& level) {
  std::vector<uint32_t> places = all_of(level);
  std::erase_if(places, [&](uint32_t place) { return layout.nodes[place].dependents > 0; });
  return places;
}

std::optional<Pairing> pair_nodes(const Layout& layout, uint32_t level, const Layout& update,
                                  bool by_edges) {
  Pairing pairing{std::vector<uint32_t>(update.nodes.size(), kUnpaired)};
  std::vector<std::pair<uint32_t, uint32_t>> waiting;
  const auto begin_level = [&](const Layout::Level& ours, const Layout::Level& theirs) {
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
    const auto [place, update_place] = waiting.back();
    waiting.pop_back();
    if (pairing.places[update_place] == place) continue;
    const GraphNode& ours = layout.nodes[place];
    const GraphNode& theirs = update.nodes[update_place];
    if (pairing.places[update_place] != kUnpaired || taken[place] || ours.kind != theirs.kind ||
        ours.dependencies.size() != theirs.dependencies.size()) {
      return std::nullopt;
    }
    pairing.places[update_place] = place;
    taken[place] = true;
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

bool Layout::has_branches() const {
  return std::ranges::any_of(nodes,
                             [](const GraphNode& node) {
                               return node.dependents > 1 || node.dependencies.size() > 1;
                             }) ||
         std::ranges::any_of(levels,
                             [&](const Level& level) { return exits_of(*this, level).size() > 1; });
}

Layout read_layout(GraphReader& reader, GraphHandle graph) {
  return LayoutReading(reader).read(graph);
}

std::vector<NodeHandle> handles_of(const Layout& layout) {
  std::vector<NodeHandle> handles(layout.nodes.size());
  std::ranges::transform(layout.nodes, handles.begin(), &GraphNode::handle);
  return handles;
}

std::optional<Pairing> pair_by_order(const Layout& layout, uint32_t level, const Layout& update) {
  return pair_nodes(layout, level, update, false);
}

std::optional<Pairing> pair_by_edges(const Layout& layout, const Layout& update) {
  return pair_nodes(layout, 0, update, true);
}

}  // namespace gtime
