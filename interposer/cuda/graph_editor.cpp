#include "cuda/graph_editor.hpp"

#include <bit>
#include <new>

#include "cuda/driver.hpp"

namespace gtime::cuda {
namespace {

CUgraph as_graph(GraphHandle graph) { return static_cast<CUgraph>(graph); }
CUgraphNode as_node(NodeHandle node) { return static_cast<CUgraphNode>(node); }
CUgraphExec as_exec(WorkHandle exec) { return static_cast<CUgraphExec>(exec); }
CUstream as_stream(StreamHandle stream) { return static_cast<CUstream>(stream); }

struct EdgeColumns {
  explicit EdgeColumns(std::span<const Edge> edges) {
    for (const Edge& edge : edges) {
      from.push_back(as_node(edge.from));
      to.push_back(as_node(edge.to));
      data.push_back(std::bit_cast<CUgraphEdgeData>(edge.data));
    }
  }

  std::vector<CUgraphNode> from;
  std::vector<CUgraphNode> to;
  std::vector<CUgraphEdgeData> data;
};

}  // namespace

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

NodeHandle Editor::make_empty(GraphHandle graph, NodeHandle node) {
  call_for_graph(calls_.cuGraphDestroyNode, as_node(node));
  CUgraphNode empty = nullptr;
  call_for_graph(calls_.cuGraphAddEmptyNode, &empty, as_graph(graph), nullptr, size_t{0});
  return empty;
}

void Editor::add_edges(GraphHandle graph, std::span<const Edge> edges) {
  const EdgeColumns columns(edges);
  call_for_graph(calls_.cuGraphAddDependencies, as_graph(graph), columns.from.data(),
                 columns.to.data(), edges.size());
}

void Editor::remove_edges(GraphHandle graph, std::span<const Edge> edges) {
  const EdgeColumns columns(edges);
  if (calls_.cuGraphRemoveDependencies_v2 != nullptr) {
    call_for_graph(calls_.cuGraphRemoveDependencies_v2, as_graph(graph), columns.from.data(),
                   columns.to.data(), columns.data.data(), edges.size());
  } else {
    call_for_graph(calls_.cuGraphRemoveDependencies, as_graph(graph), columns.from.data(),
                   columns.to.data(), edges.size());
  }
}

void Editor::destroy_graph(GraphHandle graph) noexcept {
  const RelaxedCaptureMode relaxed(driver_);
  calls_.cuGraphDestroy(as_graph(graph));
}

WorkHandle Editor::instantiate(GraphHandle graph, uint64_t flags, ContextHandle context) {
  const Driver::CurrentContext current(driver_, context);
  CUgraphExec exec = nullptr;
  call_for_graph(calls_.cuGraphInstantiateWithFlags, &exec, as_graph(graph), flags);
  return exec;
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

std::atomic<uint32_t>* Editor::make_gate_word(ContextHandle context) {
  const Driver::CurrentContext current(driver_, context);
  void* memory = nullptr;
  call_for_graph(calls_.cuMemHostAlloc, &memory, sizeof(uint32_t),
                 unsigned{CU_MEMHOSTALLOC_DEVICEMAP});
  return new (memory) std::atomic<uint32_t>(0);
}

void Editor::hold_until(StreamHandle stream, std::atomic<uint32_t>& word, uint32_t value) {
  // With unified addressing, which every 64-bit process has, the GPU uses the host's address.
  call_for_graph(calls_.cuStreamWaitValue32_v2, as_stream(stream),
                 reinterpret_cast<CUdeviceptr>(&word), value, unsigned{CU_STREAM_WAIT_VALUE_GEQ});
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
