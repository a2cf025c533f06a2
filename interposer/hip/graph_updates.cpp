#include "hip/graph_updates.hpp"

#include "core/launch.hpp"
#include "core/manners.hpp"
#include "graph/registry.hpp"
#include "graph/updates.hpp"

namespace gtime::hip {
namespace {

GraphRegistry::Entry find_tracked(WorkHandle exec) {
  const GraphRegistry* registry = inside_hook ? nullptr : GraphRegistry::current();
  return registry != nullptr ? registry->find(exec) : nullptr;
}

// Empty if the graph is not tracked.
std::vector<NodeHandle> outermost_nodes(WorkHandle exec) {
  const GraphRegistry::Entry graph = find_tracked(exec);
  if (!graph) return {};
  const std::lock_guard lock(graph->mutex);
  std::vector<NodeHandle> handles = handles_of(graph->layout());
  handles.resize(graph->layout().levels[0].end);
  return handles;
}

bool has_child_graphs(WorkHandle exec) {
  const GraphRegistry::Entry graph = find_tracked(exec);
  if (!graph) return false;
  const std::lock_guard lock(graph->mutex);
  return graph->layout().levels.size() > 1;
}

void follow_kernel(WorkHandle exec, NodeHandle node, const NodeFacts& kernel) {
  after_node_update(exec, node, kernel, [](WorkHandle /*twin*/, NodeHandle /*its_node*/) {});
}

// Reading a graph takes calls, which would replace the error that this thread is about to ask for.
void read_aside(const Runtime& runtime, WorkHandle exec, const std::function<void()>& read) {
  try {
    if (find_tracked(exec)) runtime.run_aside(read);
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
    const NodeFacts node = reader.describe(theirs[i]);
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

void doubt_counts(WorkHandle exec) noexcept {
  const GraphRegistry::Entry graph = find_tracked(exec);
  if (!graph) return;
  const std::lock_guard lock(graph->mutex);
  graph->retire(WholeReason::unknown_update);
}

}  // namespace gtime::hip
