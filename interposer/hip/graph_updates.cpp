#include "hip/graph_updates.hpp"

#include <algorithm>

#include "graph/updates.hpp"

namespace gtime::hip {
namespace {

bool is_tracked(WorkHandle exec) {
  bool found = false;
  visit_layout(exec, [&](const GraphLayout& /*layout*/) { found = true; });
  return found;
}

// Empty if the graph is not tracked.
std::vector<NodeHandle> outermost_nodes(WorkHandle exec) {
  std::vector<NodeHandle> handles;
  visit_layout(exec, [&](const GraphLayout& layout) {
    handles = handles_of(layout);
    handles.resize(layout.levels[0].end);
  });
  return handles;
}

void check_for_stale_children(const Runtime& runtime, WorkHandle exec) {
  if (!may_keep_old_packets(runtime)) return;
  bool has_children = false;
  visit_layout(exec, [&](const GraphLayout& layout) { has_children = layout.levels.size() > 1; });
  if (has_children) after_unknown_update(exec);
}

// Reading a graph takes calls, which would replace the error that this thread is about to ask for.
void read_on_other_thread(const Runtime& runtime, WorkHandle exec,
                          const std::function<void()>& read) {
  try {
    if (is_tracked(exec)) runtime.run_on_other_thread(read);
  } catch (const CannotInstrument&) {
    after_unknown_update(exec);
  } catch (const std::exception&) {
    after_unknown_update(exec);
  }
}

void take_nodes_before(NodeHandle refused, GraphReader& reader, WorkHandle exec,
                       GraphHandle update) {
  const std::vector<NodeHandle> ours = outermost_nodes(exec);
  const std::vector<NodeHandle> theirs = reader.nodes(update);
  // This is checked first of all, and ROCm 5 then leaves `refused` as it was.
  if (ours.size() != theirs.size()) return;
  if (std::ranges::count(theirs, refused) == 0 || std::ranges::count(ours, nullptr) > 0) {
    return after_unknown_update(exec);
  }
  for (size_t i = 0; theirs[i] != refused; ++i) {
    const NodeInfo node = reader.describe(theirs[i]);
    if (node.kind == NodeKind::kernel) follow_kernel_update(exec, ours[i], node);
    if (node.kind == NodeKind::child) after_child_update(exec, ours[i], node.child);
  }
  // The runtime does not tell how far it came within a child.
  if (reader.describe(refused).kind == NodeKind::child) after_unknown_update(exec);
}

}  // namespace

void follow_kernel_update(WorkHandle exec, NodeHandle node, const NodeInfo& kernel) noexcept {
  after_node_update(exec, node, kernel, [](WorkHandle /*other_exec*/, NodeHandle /*its_node*/) {});
}

void follow_child_update(Runtime& runtime, WorkHandle exec, NodeHandle node,
                         GraphHandle child) noexcept {
  const auto follow = [&] { after_child_update(exec, node, child); };
  // On ROCm 6 this update leaves an earlier error in place.
  runtime.last_error().any_call_clears_error()
      ? read_on_other_thread(runtime, exec, std::ref(follow))
      : follow();
}

void follow_graph_update(Runtime& runtime, WorkHandle exec, GraphHandle update) noexcept {
  after_graph_update(exec, update, /*by_order=*/true);
  check_for_stale_children(runtime, exec);
}

void follow_set_enabled(Runtime& runtime, WorkHandle exec, NodeHandle node, bool enabled) noexcept {
  after_set_enabled(exec, node, enabled);
  const int version = runtime.last_error().known_version();
  if (!enabled || version < version_of(7, 2) || version >= version_of(7, 3)) return;
  bool may_stay_off = false;
  visit_layout(exec, [&](const GraphLayout& layout) {
    const auto known = std::ranges::find(layout.nodes, node, &GraphNode::handle);
    may_stay_off = known != layout.nodes.end() && known->was_updated_while_disabled;
  });
  if (may_stay_off) after_unknown_update(exec);
}

void follow_partial_update(Runtime& runtime, WorkHandle exec, GraphHandle update,
                           NodeHandle refused) noexcept {
  if (refused == nullptr) return;
  const auto follow = [&] {
    take_nodes_before(refused, runtime.graphs(), exec, update);
    check_for_stale_children(runtime, exec);
  };
  read_on_other_thread(runtime, exec, std::ref(follow));
}

}  // namespace gtime::hip
