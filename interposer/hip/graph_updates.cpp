#include "hip/graph_updates.hpp"

#include <algorithm>

#include "graph/updates.hpp"

namespace gtime::hip {
namespace {

bool is_tracked(WorkHandle exec) {
  bool found = false;
  visit_layout(exec, [&](const Layout& /*layout*/) { found = true; });
  return found;
}

// Empty if the graph is not tracked.
std::vector<NodeHandle> outermost_nodes(WorkHandle exec) {
  std::vector<NodeHandle> handles;
  visit_layout(exec, [&](const Layout& layout) {
    handles = handles_of(layout);
    handles.resize(layout.levels[0].end);
  });
  return handles;
}

bool has_child_graphs(WorkHandle exec) {
  bool has_children = false;
  visit_layout(exec, [&](const Layout& layout) { has_children = layout.levels.size() > 1; });
  return has_children;
}

void follow_kernel(WorkHandle exec, NodeHandle node, const NodeInfo& kernel) {
  after_node_update(exec, node, kernel, [](WorkHandle /*twin*/, NodeHandle /*its_node*/) {});
}

// Reading a graph takes calls, which would replace the error that this thread is about to ask for.
void read_aside(const Runtime& runtime, WorkHandle exec, const std::function<void()>& read) {
  try {
    if (is_tracked(exec)) runtime.run_aside(read);
  } catch (const std::exception&) {
    doubt_counts(exec);
  }
}

void take_nodes_before(NodeHandle refused, GraphReader& reader, WorkHandle exec,
                       GraphHandle update) {
  const std::vector<NodeHandle> ours = outermost_nodes(exec);
  const std::vector<NodeHandle> theirs = reader.nodes(update);
  // This is checked first of all, and ROCm 5 then leaves `refused` as it was.
  if (ours.size() != theirs.size()) return;
  if (std::ranges::count(theirs, refused) == 0 || std::ranges::count(ours, nullptr) > 0) {
    return doubt_counts(exec);
  }
  for (size_t i = 0; theirs[i] != refused; ++i) {
    const NodeInfo node = reader.describe(theirs[i]);
    if (node.kind == NodeKind::kernel) follow_kernel(exec, ours[i], node);
    if (node.kind == NodeKind::child) after_child_update(exec, ours[i], node.child);
  }
  // The runtime does not tell how far it came within a child.
  if (reader.describe(refused).kind == NodeKind::child) doubt_counts(exec);
}

}  // namespace

void follow_kernel_update(WorkHandle exec, NodeHandle node,
                          const KernelNodeParams& parameters) noexcept {
  follow_kernel(exec, node, kernel_node(parameters));
}

void follow_child_update(Runtime& runtime, WorkHandle exec, NodeHandle node,
                         GraphHandle child) noexcept {
  const auto follow = [&] { after_child_update(exec, node, child); };
  // On ROCm 6 this update leaves an earlier error in place.
  runtime.last_error().is_fragile() ? read_aside(runtime, exec, std::ref(follow)) : follow();
}

void follow_graph_update(Runtime& runtime, WorkHandle exec, GraphHandle update) noexcept {
  after_graph_update(exec, update, /*by_order=*/true);
  if (may_keep_old_packets(runtime) && has_child_graphs(exec)) doubt_counts(exec);
}

void follow_partial_update(Runtime& runtime, WorkHandle exec, GraphHandle update,
                           NodeHandle refused) noexcept {
  if (refused == nullptr) return;
  const auto follow = [&] {
    try {
      take_nodes_before(refused, runtime.graphs(), exec, update);
      if (may_keep_old_packets(runtime) && has_child_graphs(exec)) doubt_counts(exec);
    } catch (const WholeOnly&) {
      doubt_counts(exec);
    } catch (const std::exception&) {
      doubt_counts(exec);
    }
  };
  read_aside(runtime, exec, std::ref(follow));
}

}  // namespace gtime::hip
