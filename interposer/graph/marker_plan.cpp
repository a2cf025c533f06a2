#include "graph/marker_plan.hpp"

#include <algorithm>

namespace gtime {
namespace {

using Kind = MarkerPlan::Kind;

// Beside stamps. Each event node takes a place in the driver's queue.
constexpr uint32_t kMaxEventsForCopies = 32;
constexpr size_t kKernelsPerEmptyKernel = 32;
constexpr size_t kMaxEmptyKernels = 3;

// What a node adds to a chain of kernels, on an H100.
constexpr int64_t kStampNs = 1'000;
constexpr int64_t kOverlappedStampNs = 600;
constexpr int64_t kEmptyKernelNs = 700;
constexpr int64_t kEventNs = 2'400;

class Planner {
 public:
  Planner(const GraphLayout& layout, const MarkerOptions& options)
      : layout_(layout),
        options_(options),
        states_(layout.nodes.size()),
        level_ns_(layout.levels.size()) {
    plan_.links.resize(layout.levels.size());
    plan_.markers.brackets.resize(layout.nodes.size());
  }

  MarkerPlan plan() && {
    note_dependents();
    if (options_.has_stamps) place_empty_kernels();
    // Children first, since their markers count in their parents.
    for (auto level = static_cast<uint32_t>(layout_.levels.size()); level-- > 0;) {
      for (const uint32_t index : layout_.in_run_order(level)) place(level, index);
    }
    plan_.markers.added_ns = level_ns_[0];
    plan_.markers.has_branches = layout_.width() > 1;
    return std::move(plan_);
  }

 private:
  struct State {
    uint32_t kernel_dependents = 0;
    bool has_programmatic_dependent = false;
    bool follows_empty_kernel = false;
    std::optional<Kind> marker;
    uint32_t exit = 0;     // the node that its dependents follow
    int64_t added_ns = 0;  // on the way there
  };

  bool is_kernel(uint32_t index) const {
    return layout_.nodes[index].kind == NodeKind::kernel && layout_.nodes[index].is_enabled;
  }
  EdgeKind kind_of(const GraphNode::Dependency& dependency, uint32_t index) const {
    return is_kernel(dependency.node) && is_kernel(index) ? dependency.kind : EdgeKind::ordinary;
  }
  bool precedes_only_kernels(uint32_t index) const {
    const uint32_t dependents = layout_.nodes[index].dependents;
    return dependents > 0 && states_[index].kernel_dependents == dependents;
  }
  // The node before it, if neither has another neighbour on that side.
  std::optional<uint32_t> in_line_before(uint32_t index) const {
    const auto& dependencies = layout_.nodes[index].dependencies;
    if (dependencies.size() != 1 || layout_.nodes[dependencies[0].node].dependents != 1) return {};
    return dependencies[0].node;
  }

  void note_dependents() {
    for (uint32_t index = 0; index < layout_.nodes.size(); ++index) {
      for (const GraphNode::Dependency& dependency : layout_.nodes[index].dependencies) {
        State& before = states_[dependency.node];
        before.kernel_dependents += is_kernel(index) ? 1 : 0;
        before.has_programmatic_dependent |= kind_of(dependency, index) != EdgeKind::ordinary;
      }
    }
  }

  // Amid the kernels, where a stamp finds the caches as theirs do.
  void place_empty_kernels() {
    std::vector<uint32_t> kernels;
    for (uint32_t index = 0; index < layout_.nodes.size(); ++index) {
      if (is_kernel(index) && !layout_.nodes[index].is_programmatic) kernels.push_back(index);
    }
    const size_t count = std::min(
        (kernels.size() + kKernelsPerEmptyKernel - 1) / kKernelsPerEmptyKernel, kMaxEmptyKernels);
    for (size_t i = 0; i < count; ++i)
      states_[kernels[(2 * i + 1) * kernels.size() / (2 * count)]].follows_empty_kernel = true;
  }

  std::optional<Kind> choose_marker(uint32_t index) const {
    const GraphNode& node = layout_.nodes[index];
    if (!node.is_enabled || (node.kind != NodeKind::kernel && node.kind != NodeKind::transfer))
      return std::nullopt;
    if (!options_.has_stamps) return Kind::event;
    // A copy needs no room on the card, so it may have only stamps that kernels need anyway.
    const std::optional<uint32_t> before = in_line_before(index);
    if (is_kernel(index) || (before && is_kernel(*before) && precedes_only_kernels(index)))
      return Kind::stamp;
    if (options_.has_events && plan_.markers.events < kMaxEventsForCopies) return Kind::event;
    return std::nullopt;
  }

  EdgeKind edge_to_stop(uint32_t index) const {
    if (!is_kernel(index) || !options_.has_stamps) return EdgeKind::ordinary;
    if (states_[index].has_programmatic_dependent) return EdgeKind::programmatic;
    // With no kernel behind it, the stamp must have its room before another stream can fill the
    // card. That is also quicker, but cannot tell how short a short kernel is.
    const bool is_long = !options_.is_long.empty() && options_.is_long[index];
    return is_long || !precedes_only_kernels(index) ? EdgeKind::after_start : EdgeKind::ordinary;
  }

  uint32_t add(Kind kind, uint32_t level) {
    uint32_t marker = 0;
    if (kind == Kind::stamp) marker = plan_.markers.stamps++;
    if (kind == Kind::event) marker = plan_.markers.events++;
    plan_.added_nodes.push_back({kind, level, marker});
    return static_cast<uint32_t>(layout_.nodes.size() + plan_.added_nodes.size() - 1);
  }
  uint32_t add_behind(uint32_t before, Kind kind, uint32_t level, EdgeKind edge = {}) {
    const uint32_t node = add(kind, level);
    plan_.links[level].added.push_back({before, node, edge});
    return node;
  }
  uint32_t marker_of(uint32_t added) const {
    return plan_.added_nodes[added - layout_.nodes.size()].marker;
  }

  // Leads the node's dependencies to `entry`, unless that is the marker of the one before.
  void redirect(uint32_t level, uint32_t index, uint32_t entry) {
    const GraphNode& node = layout_.nodes[index];
    for (const GraphNode::Dependency& dependency : node.dependencies) {
      const State& before = states_[dependency.node];
      const bool is_there = node.is_enabled && layout_.nodes[dependency.node].is_enabled;
      if (is_there && entry == index && !before.marker) continue;
      // Left in place, the old edge would make the driver spread a chain over several queues.
      if (is_there) plan_.links[level].removed.push_back({dependency.node, index, dependency.kind});
      if (before.exit != entry)
        plan_.links[level].added.push_back({before.exit, entry, kind_of(dependency, index)});
    }
  }

  void place(uint32_t level, uint32_t index) {
    const GraphNode& node = layout_.nodes[index];
    State& state = states_[index];
    state.marker = choose_marker(index);
    state.exit = index;
    for (const GraphNode::Dependency& dependency : node.dependencies)
      state.added_ns = std::max(state.added_ns, states_[dependency.node].added_ns);
    if (node.kind == NodeKind::child) state.added_ns += level_ns_[node.child_level];
    state.marker ? bracket(level, index, *state.marker) : redirect(level, index, index);
    level_ns_[level] = std::max(level_ns_[level], state.added_ns);
  }

  void bracket(uint32_t level, uint32_t index, Kind kind) {
    const GraphNode& node = layout_.nodes[index];
    State& state = states_[index];
    const int64_t marker_ns = kind == Kind::event ? kEventNs : kStampNs;
    if (kind == Kind::stamp && plan_.markers.stamps == 0 && !node.dependencies.empty()) {
      const State& before = states_[node.dependencies.back().node];
      if (before.marker) plan_.markers.event_before_first_stamp = marker_of(before.exit);
    }
    const std::optional<uint32_t> before = in_line_before(index);
    const bool shares_start = before && states_[*before].marker == kind;
    uint32_t start = shares_start ? states_[*before].exit : add(kind, level);
    state.added_ns += shares_start ? 0 : marker_ns;
    redirect(level, index, start);
    if (state.follows_empty_kernel) {
      const uint32_t empty = add_behind(start, Kind::empty_kernel, level);
      const uint32_t stop = add_behind(empty, Kind::stamp, level);
      plan_.markers.empty_brackets.push_back({marker_of(start), marker_of(stop)});
      state.added_ns += kEmptyKernelNs + kStampNs;
      start = stop;
    }
    const bool is_programmatic = std::ranges::any_of(node.dependencies, [&](const auto& edge) {
      return kind_of(edge, index) != EdgeKind::ordinary;
    });
    plan_.links[level].added.push_back(
        {start, index, is_programmatic ? EdgeKind::programmatic : EdgeKind::ordinary});
    const EdgeKind to_stop = edge_to_stop(index);
    state.exit = add_behind(index, kind, level, to_stop);
    state.added_ns += to_stop == EdgeKind::ordinary ? marker_ns : kOverlappedStampNs;
    plan_.markers.brackets[index] = {marker_of(start), marker_of(state.exit), kind == Kind::event,
                                     is_programmatic || to_stop != EdgeKind::ordinary};
  }

  const GraphLayout& layout_;
  const MarkerOptions& options_;
  std::vector<State> states_;
  std::vector<int64_t> level_ns_;
  MarkerPlan plan_;
};

}  // namespace

MarkerPlan plan_markers(const GraphLayout& layout, const MarkerOptions& options) {
  return Planner(layout, options).plan();
}

}  // namespace gtime
