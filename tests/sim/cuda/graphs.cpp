#include <algorithm>
#include <span>

#include "api.h"
#include "controls.h"
#include "internal.h"

namespace gtime::sim {
namespace {

Graph& find_graph(CUgraph handle) { return driver().graphs.get(handle, CUDA_ERROR_INVALID_VALUE); }

GraphExec& find_exec(CUgraphExec handle) {
  return driver().execs.get(handle, CUDA_ERROR_INVALID_VALUE);
}

template <class Parameters>
Launch launch_of(const Parameters& node) {
  return {.function = node.func,
          .grid = {node.gridDimX, node.gridDimY, node.gridDimZ},
          .block = {node.blockDimX, node.blockDimY, node.blockDimZ},
          .shared_bytes = node.sharedMemBytes,
          .parameters = node.kernelParams,
          .extra = node.extra};
}

void add_kernel(CUgraphNode& result, CUgraph handle, const CUgraphNode* dependencies,
                size_t dependency_count, const Launch& launch) {
  require(dependency_count == 0 || dependencies != nullptr);
  const Lock lock = lock_driver();
  Graph& graph = find_graph(handle);
  std::vector<size_t> indices;
  for (CUgraphNode dependency : std::span(dependencies, dependency_count)) {
    const Node& node = driver().nodes.get(dependency, CUDA_ERROR_INVALID_VALUE);
    require(node.graph == &graph);
    indices.push_back(node.index);
  }
  const Work work = kernel_work(launch, function_in(current_context(), launch.function));
  result = driver().nodes.handle(add_node(graph, work, std::move(indices)));
}

// Branches overlap freely, so a graph lasts as long as its longest path.
int64_t replay(GraphExec& exec, Context& context, int64_t start_ns) {
  int64_t end_ns = start_ns;
  for (const Node& node : exec.nodes) {
    int64_t node_start_ns = start_ns;
    for (const size_t dependency : node.dependencies) {
      node_start_ns = std::max(node_start_ns, exec.node_end_ns[dependency]);
    }
    exec.node_end_ns[node.index] = run(node.work, context, node_start_ns);
    end_ns = std::max(end_ns, exec.node_end_ns[node.index]);
  }
  return end_ns;
}

}  // namespace

Node& add_node(Graph& graph, const Work& work, std::vector<size_t> dependencies) {
  Node& node = driver().nodes.create();
  node = {&graph, graph.nodes.size(), work, std::move(dependencies)};
  graph.nodes.push_back(&node);
  return node;
}

void destroy_graph(Graph& graph) {
  for (Node* node : graph.nodes) driver().nodes.destroy(*node);
  driver().graphs.destroy(graph);
}

void graph_create(CUgraph* handle, unsigned flags) {
  CUgraph& result = required(handle);
  require(flags == 0);
  const Lock lock = lock_driver();
  result = driver().graphs.handle(driver().graphs.create());
}

void graph_destroy(CUgraph handle) {
  const Lock lock = lock_driver();
  Graph& graph = find_graph(handle);
  // A stale handle can name the graph that an open capture is filling.
  require(std::ranges::none_of(driver().captures,
                               [&](const Capture& capture) { return capture.graph == &graph; }));
  destroy_graph(graph);
}

void graph_add_kernel_v1(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies,
                         size_t dependency_count, const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  add_kernel(required(node), handle, dependencies, dependency_count,
             launch_of(required(parameters)));
}

void graph_add_kernel(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies,
                      size_t dependency_count, const CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  Launch launch = launch_of(required(parameters));
  if (launch.function == nullptr) launch.function = reinterpret_cast<CUfunction>(parameters->kern);
  add_kernel(required(node), handle, dependencies, dependency_count, launch);
}

void graph_get_nodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  const Lock lock = lock_driver();
  const std::vector<Node*>& all = find_graph(handle).nodes;
  size_t& size = required(count);
  if (nodes == nullptr) {
    size = all.size();
    return;
  }
  for (size_t index = 0; index < size; ++index) {
    nodes[index] = index < all.size() ? driver().nodes.handle(*all[index]) : nullptr;
  }
  size = std::min(size, all.size());
}

void node_get_type(CUgraphNode node, CUgraphNodeType* type) {
  const Lock lock = lock_driver();
  required(type) = driver().nodes.get(node, CUDA_ERROR_INVALID_VALUE).work.type;
}

void graph_instantiate_v1(CUgraphExec* exec, CUgraph handle, CUgraphNode* /*error_node*/, char* log,
                          size_t log_capacity) {
  if (log != nullptr && log_capacity > 0) *log = '\0';
  graph_instantiate(exec, handle, 0);
}

void graph_instantiate(CUgraphExec* exec, CUgraph handle, unsigned long long /*flags*/) {
  CUgraphExec& result = required(exec);
  const Lock lock = lock_driver();
  current_context();
  const Graph& graph = find_graph(handle);
  GraphExec& made = driver().execs.create();
  for (const Node* node : graph.nodes) made.nodes.push_back(*node);
  made.node_end_ns.resize(made.nodes.size());
  result = driver().execs.handle(made);
}

void exec_launch(CUgraphExec handle, CUstream stream_handle) {
  spin_until(now_ns() + kLaunchCallNs);
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, stream_handle);
  GraphExec& exec = find_exec(handle);
  check_not_capturing(stream);
  // Launches of one executable graph never overlap, whatever their streams.
  const int64_t start_ns = std::max(work_start_ns(stream, now_ns()), exec.done_ns);
  exec.done_ns = replay(exec, *stream.context, start_ns);
  enqueue(stream, exec.done_ns, false);
  if (controls().launch_blocking) finish(lock, *stream.context, exec.done_ns);
}

void exec_destroy(CUgraphExec handle) {
  const Lock lock = lock_driver();
  driver().execs.destroy(find_exec(handle));
}

}  // namespace gtime::sim
