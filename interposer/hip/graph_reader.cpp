#include "hip/graph_reader.hpp"

#include <unordered_map>
#include <utility>

#include "hip/runtime.hpp"

namespace gtime::hip {

NodeInfo kernel_node(const KernelNodeParams& parameters) {
  return {.kind = NodeKind::kernel,
          .kernel = parameters.stub_or_function,
          .shape = shape_of(parameters.grid, parameters.block, parameters.shared_bytes)};
}

// What cannot be read leaves the counts in doubt.
template <class Function, class... Arguments>
void GraphInspector::call_or_throw(Function* function, Arguments... arguments) const {
  if (function == nullptr || !runtime_.last_error().succeeded(function(arguments...))) {
    throw CannotInstrument{WholeReason::unknown_update};
  }
}

std::vector<NodeHandle> GraphInspector::list(decltype(Calls::hipGraphGetNodes) get,
                                             void* owner) const {
  size_t count = 0;
  call_or_throw(get, owner, nullptr, &count);
  std::vector<NodeHandle> nodes(count);
  if (count > 0) call_or_throw(get, owner, nodes.data(), &count);
  return nodes;
}

std::vector<NodeHandle> GraphInspector::nodes(GraphHandle graph) {
  runtime_.last_error().note();
  const std::vector<NodeHandle> nodes = list(calls_.hipGraphGetNodes, graph);
  // Older releases list them as they were added.
  return runtime_.last_error().version() >= version_of(5, 5) ? nodes : by_depth(nodes);
}

// A node's depth is its longest way from a root. It follows the first node that is just above it.
std::vector<NodeHandle> GraphInspector::by_depth(const std::vector<NodeHandle>& nodes) const {
  struct Links {
    std::vector<NodeHandle> dependents;
    size_t waits_for = 0;
    bool is_placed = false;
  };
  std::unordered_map<NodeHandle, Links> links;
  for (NodeHandle node : nodes) {
    links[node].dependents = list(calls_.hipGraphNodeGetDependentNodes, node);
    for (NodeHandle dependent : links[node].dependents) ++links[dependent].waits_for;
  }
  std::vector<NodeHandle> order;
  const auto place_if_ready = [&](NodeHandle node) {
    Links& its = links[node];
    if (its.waits_for == 0 && !std::exchange(its.is_placed, true)) order.push_back(node);
  };
  std::ranges::for_each(nodes, place_if_ready);
  for (size_t begin = 0; begin < order.size();) {
    const size_t end = order.size();
    for (size_t i = begin; i < end; ++i) {
      for (NodeHandle dependent : links[order[i]].dependents) --links[dependent].waits_for;
    }
    for (; begin < end; ++begin) {
      std::ranges::for_each(links[order[begin]].dependents, place_if_ready);
    }
  }
  return order;
}

NodeInfo GraphInspector::describe(NodeHandle node) {
  int type = 0;
  call_or_throw(calls_.hipGraphNodeGetType, node, &type);
  switch (type - first_node_type_for(runtime_.last_error().version())) {
    case kKernelNode: {
      KernelNodeParams parameters{};
      call_or_throw(calls_.hipGraphKernelNodeGetParams, node, &parameters);
      return kernel_node(parameters);
    }
    case kChildGraphNode: {
      GraphHandle child = nullptr;
      call_or_throw(calls_.hipGraphChildGraphNodeGetGraph, node, &child);
      return {.kind = NodeKind::child, .child = child};
    }
    default:
      return {};
  }
}

void GraphInspector::add_edges_into(NodeHandle node, std::vector<Edge>& edges) {
  // Only the runtime's timestamps need them.
  if (calls_.hipRegisterTracerCallback == nullptr) return;
  for (NodeHandle before : list(calls_.hipGraphNodeGetDependencies, node))
    edges.push_back({before, node});
}

GraphKernel GraphInspector::describe_kernel(const NodeInfo& node) {
  GraphKernel kernel{.name = runtime_.name_of_accepted(node.kernel),
                     .resources = runtime_.resources_of_accepted(node.kernel)};
  // Up to 6.4 they are mangled.
  if (runtime_.last_error().known_version() >= version_of(7, 0)) record_names_.add(kernel.name);
  return kernel;
}

}  // namespace gtime::hip
