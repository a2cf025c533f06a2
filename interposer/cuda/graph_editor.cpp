#include "cuda/graph_editor.hpp"

#include <array>

#include "cuda/driver.hpp"

namespace gtime::cuda {
namespace {

CUgraph as_graph(GraphHandle graph) { return static_cast<CUgraph>(graph); }
CUgraphNode as_node(NodeHandle node) { return static_cast<CUgraphNode>(node); }
CUgraphExec as_exec(WorkHandle exec) { return static_cast<CUgraphExec>(exec); }
CUstream as_stream(StreamHandle stream) { return static_cast<CUstream>(stream); }

CUgraphEdgeData data_of(EdgeKind kind) {
  const auto port = kind == EdgeKind::programmatic ? CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
                                                   : CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
  return {.from_port = static_cast<unsigned char>(port),
          .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
}

// Given several edges, driver 580 does not apply each one's data. So those that have any go singly.
template <class Plain, class WithData>
void change_edges(Plain plain, WithData with_data, GraphHandle graph, std::span<const Edge> edges) {
  std::vector<CUgraphNode> from;
  std::vector<CUgraphNode> to;
  for (const Edge& edge : edges) {
    const std::array ends = {as_node(edge.from), as_node(edge.to)};
    if (edge.kind == EdgeKind::ordinary) {
      from.push_back(ends[0]);
      to.push_back(ends[1]);
    } else {
      const CUgraphEdgeData data = data_of(edge.kind);
      call_for_graph(with_data, as_graph(graph), &ends[0], &ends[1], &data, size_t{1});
    }
  }
  if (!from.empty()) call_for_graph(plain, as_graph(graph), from.data(), to.data(), from.size());
}

}  // namespace

WorkHandle Editor::make_placeholder(const StampModule& module, ContextHandle context) noexcept {
  constexpr int kNodes = 128;
  CUgraph graph = nullptr;
  WorkHandle exec = nullptr;
  try {
    call_for_graph(calls_.cuGraphCreate, &graph, 0U);
    std::vector<Edge> line;
    for (NodeHandle last = add_stamp_node(graph, module, nullptr); line.size() + 1 < kNodes;)
      last = line.emplace_back(Edge{last, add_stamp_node(graph, module, nullptr)}).to;
    add_edges(graph, line);
    exec = instantiate(graph, 0, false, context);
  } catch (const CannotInstrument&) {
    // Graphs are then instrumented only on an idle GPU.
  } catch (const std::bad_alloc&) {
    // Likewise.
  }
  if (graph != nullptr) destroy_graph(graph);
  return exec;
}

GraphHandle Editor::clone(GraphHandle graph) {
  CUgraph clone = nullptr;
  call_for_graph(calls_.cuGraphClone, &clone, as_graph(graph));
  return clone;
}

NodeHandle Editor::find_in_clone(NodeHandle original, GraphHandle clone) {
  CUgraphNode node = nullptr;
  call_for_graph(calls_.cuGraphNodeFindInClone, &node, as_node(original), as_graph(clone));
  return node;
}

GraphHandle Editor::child_of(NodeHandle node) {
  CUgraph child = nullptr;
  call_for_graph(calls_.cuGraphChildGraphNodeGetGraph, as_node(node), &child);
  return child;
}

void Editor::set_child(NodeHandle node, GraphHandle child) {
  CUgraphNodeParams parameters{};
  parameters.type = CU_GRAPH_NODE_TYPE_GRAPH;
  parameters.graph.graph = as_graph(child);
  call_for_graph(calls_.cuGraphNodeSetParams, as_node(node), &parameters);
}

NodeHandle Editor::add_event_node(GraphHandle graph, EventHandle event) {
  CUgraphNode node = nullptr;
  call_for_graph(calls_.cuGraphAddEventRecordNode, &node, as_graph(graph), nullptr, size_t{0},
                 static_cast<CUevent>(event));
  return node;
}

NodeHandle Editor::add_stamp_node(GraphHandle graph, const StampModule& module,
                                  const StampRing* ring) {
  StampRing arguments = ring != nullptr ? *ring : StampRing();
  std::array<void*, 3> pointers{&arguments.times_ns, &arguments.id, &arguments.length};
  const StampKernel kernel = ring != nullptr ? StampKernel::node : StampKernel::empty;
  const CUDA_KERNEL_NODE_PARAMS_v1 parameters{
      static_cast<CUfunction>(module.kernels[static_cast<size_t>(kernel)]),
      1,
      1,
      1,
      1,
      1,
      1,
      0,
      ring != nullptr ? pointers.data() : nullptr};
  CUgraphNode node = nullptr;
  call_for_graph(calls_.cuGraphAddKernelNode, &node, as_graph(graph), nullptr, size_t{0},
                 &parameters);
  set_priority(node, module.highest_priority);
  return node;
}

void Editor::set_priority(NodeHandle kernel_node, int priority) {
  CUkernelNodeAttrValue value{};
  value.priority = priority;
  call_for_graph(calls_.cuGraphKernelNodeSetAttribute, as_node(kernel_node),
                 CU_LAUNCH_ATTRIBUTE_PRIORITY, &value);
}

NodeHandle Editor::make_empty(GraphHandle graph, NodeHandle node) {
  call_for_graph(calls_.cuGraphDestroyNode, as_node(node));
  CUgraphNode empty = nullptr;
  call_for_graph(calls_.cuGraphAddEmptyNode, &empty, as_graph(graph), nullptr, size_t{0});
  return empty;
}

void Editor::add_edges(GraphHandle graph, std::span<const Edge> edges) {
  change_edges(calls_.cuGraphAddDependencies, calls_.cuGraphAddDependencies_v2, graph, edges);
}

void Editor::remove_edges(GraphHandle graph, std::span<const Edge> edges) {
  change_edges(calls_.cuGraphRemoveDependencies, calls_.cuGraphRemoveDependencies_v2, graph, edges);
}

void Editor::destroy_graph(GraphHandle graph) noexcept {
  const RelaxedCaptureMode relaxed(driver_);
  calls_.cuGraphDestroy(as_graph(graph));
}

WorkHandle Editor::instantiate(GraphHandle graph, uint64_t flags, bool with_node_priorities,
                               ContextHandle context) {
  if (with_node_priorities) flags |= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  const Driver::CurrentContext current(driver_, context);
  CUgraphExec exec = nullptr;
  call_for_graph(calls_.cuGraphInstantiateWithFlags, &exec, as_graph(graph), flags);
  return exec;
}

void Editor::update_exec(WorkHandle exec, GraphHandle graph) {
  CUgraphExecUpdateResultInfo outcome{};
  call_for_graph(calls_.cuGraphExecUpdate_v2, as_exec(exec), as_graph(graph), &outcome);
}

void Editor::set_node_event(WorkHandle exec, NodeHandle event_node, EventHandle event) {
  call_for_graph(calls_.cuGraphExecEventRecordNodeSetEvent, as_exec(exec), as_node(event_node),
                 static_cast<CUevent>(event));
}

void Editor::upload(WorkHandle exec, StreamHandle stream) {
  call_for_graph(calls_.cuGraphUpload, as_exec(exec), as_stream(stream));
}

void Editor::destroy_exec(WorkHandle exec) noexcept {
  const RelaxedCaptureMode relaxed(driver_);
  calls_.cuGraphExecDestroy(as_exec(exec));
}

uint64_t Editor::free_device_bytes(ContextHandle context) {
  const Driver::CurrentContext current(driver_, context);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  call_for_graph(calls_.cuMemGetInfo_v2, &free_bytes, &total_bytes);
  return free_bytes;
}

// With unified addressing, which every 64-bit process has, the GPU uses the host's address.
void* Editor::allocate_pinned(ContextHandle context, size_t bytes) {
  const Driver::CurrentContext current(driver_, context);
  void* memory = nullptr;
  call_for_graph(calls_.cuMemHostAlloc, &memory, bytes, unsigned{CU_MEMHOSTALLOC_DEVICEMAP});
  return memory;
}

int Editor::priority_of(StreamHandle stream) {
  int priority = 0;
  call_for_graph(calls_.cuStreamGetPriority, as_stream(stream), &priority);
  return priority;
}

bool Editor::is_idle(StreamHandle stream) {
  const CUresult result = calls_.cuStreamQuery(as_stream(stream));
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) throw CannotInstrument();
  return result == CUDA_SUCCESS;
}

bool Editor::mark_all_work(ContextHandle context, EventHandle event) noexcept {
  return calls_.cuCtxRecordEvent != nullptr &&
         calls_.cuCtxRecordEvent(static_cast<CUcontext>(context), static_cast<CUevent>(event)) ==
             CUDA_SUCCESS;
}

void Editor::order_behind(StreamHandle stream, EventHandle handle) noexcept {
  const RelaxedCaptureMode relaxed(driver_);
  auto* event = static_cast<CUevent>(handle);
  if (calls_.cuStreamWaitEvent(as_stream(stream), event, 0) != CUDA_SUCCESS) {
    calls_.cuEventSynchronize(event);
  }
}

void Editor::await(StreamHandle stream) noexcept { calls_.cuStreamSynchronize(as_stream(stream)); }

}  // namespace gtime::cuda
