#include "cuda/graph_reader.hpp"

#include "cuda/driver.hpp"
#include "cuda/newer_calls.hpp"
#include "cuda/transfer_hooks.hpp"
#include "cuda/unknown_calls.hpp"

namespace gtime::cuda {
namespace {

// What cannot be read leaves the counts in doubt.
template <class Function, class... Arguments>
void call_or_throw(Function* function, Arguments... arguments) {
  call_for_graph<WholeReason::unknown_update>(function, arguments...);
}

template <class Function, class... Arguments>
bool gets(Function* function, Arguments... arguments) {
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

EdgeKind kind_of(const CUgraphEdgeData& data) {
  if (data.to_port != 0) return EdgeKind::other;
  if (data.type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT && data.from_port == 0)
    return EdgeKind::ordinary;
  return data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
                 data.from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
             ? EdgeKind::programmatic
             : EdgeKind::other;
}

NodeInfo node_of(const Transfer& transfer) {
  if (current_settings().no_copies || transfer.bytes == 0) return {};
  return {.kind = NodeKind::transfer, .transfer = gtime::launch_of(transfer, nullptr, false)};
}

}  // namespace

NodeInfo transfer_node(const Driver& driver, const CUDA_MEMCPY3D& copy) {
  Transfer transfer = described_copy_moves(driver, &copy);
  // A graph's own allocation is unknown to the driver until it runs.
  const auto settle = [](Location& location, CUmemorytype type) {
    if (type == CU_MEMORYTYPE_DEVICE && location.memory == Memory::pageable) location = {};
  };
  settle(transfer.source, copy.srcMemoryType);
  settle(transfer.destination, copy.dstMemoryType);
  return node_of(transfer);
}

NodeInfo memset_node(uint64_t bytes) { return node_of(memset_of(bytes)); }

std::vector<NodeHandle> GraphInspector::nodes(GraphHandle handle) {
  auto* graph = static_cast<CUgraph>(handle);
  size_t count = 0;
  call_or_throw(calls_.cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) call_or_throw(calls_.cuGraphGetNodes, graph, nodes.data(), &count);
  return {nodes.begin(), nodes.end()};
}

NodeInfo GraphInspector::describe_kernel_node(CUgraphNode node) const {
  const auto read = [&]<class Parameters>(CUresult (*get)(CUgraphNode, Parameters*)) {
    Parameters parameters{};
    call_or_throw(get, node, &parameters);
    return kernel_node(parameters);
  };
  NodeInfo info = calls_.cuGraphKernelNodeGetParams_v2 != nullptr
                      ? read(calls_.cuGraphKernelNodeGetParams_v2)
                      : read(calls_.cuGraphKernelNodeGetParams);
  CUkernelNodeAttrValue value{};
  if (calls_.cuGraphKernelNodeGetAttribute != nullptr &&
      calls_.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                           &value) == CUDA_SUCCESS &&
      value.deviceUpdatableKernelNode.deviceUpdatable != 0) {
    info.whole_reason = WholeReason::device_updatable;
  }
  return info;
}

NodeInfo GraphInspector::describe(NodeHandle handle) {
  auto* node = static_cast<CUgraphNode>(handle);
  int type = 0;  // the driver may have more types than the header's enum
  // The other nodes' kernels can still be counted.
  if (calls_.cuGraphNodeGetType(node, reinterpret_cast<CUgraphNodeType*>(&type)) != CUDA_SUCCESS) {
    return {.whole_reason = WholeReason::unknown_nodes};
  }
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return describe_kernel_node(node);
    case CU_GRAPH_NODE_TYPE_GRAPH: {
      CUgraph child = nullptr;
      call_or_throw(calls_.cuGraphChildGraphNodeGetGraph, node, &child);
      return {.kind = NodeKind::child, .child = child};
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      CUDA_MEMCPY3D copy{};
      return gets(calls_.cuGraphMemcpyNodeGetParams, node, &copy) ? transfer_node(driver_, copy)
                                                                  : NodeInfo();
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      CUDA_MEMSET_NODE_PARAMS fill{};
      return gets(calls_.cuGraphMemsetNodeGetParams, node, &fill) ? memset_node(fill) : NodeInfo();
    }
    case kBatchCopyNode:
    case kFabricBatchCopyNode:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return {};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return {.whole_reason = WholeReason::memory_nodes};
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: {
      const std::lock_guard lock(mutex_);
      return {.bodies = bodies_[node], .whole_reason = WholeReason::conditional_nodes};
    }
    default:
      return {.whole_reason = WholeReason::unknown_nodes};
  }
}

void GraphInspector::note_conditional_node(CUgraphNode node,
                                           std::span<const CUgraph> bodies) noexcept {
  constexpr size_t kMaxNodes = 1 << 16;
  const std::lock_guard lock(mutex_);
  if (bodies_.size() >= kMaxNodes) bodies_.clear();
  try {
    bodies_[node].assign(bodies.begin(), bodies.end());
  } catch (const std::bad_alloc&) {
    bodies_.erase(node);
  }
}

GraphKernel GraphInspector::describe_kernel(const NodeInfo& node) {
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  // Where a function is asked for, a library's kernel will do too.
  const bool is_function =
      node.kernel != node.library_kernel && calls_.cuFuncGetModule != nullptr &&
      calls_.cuFuncGetModule(&module, static_cast<CUfunction>(node.kernel)) == CUDA_SUCCESS;
  const bool has_library_kernel = is_function && node.library_kernel != nullptr;
  if (calls_.cuKernelGetLibrary != nullptr && (has_library_kernel || !is_function)) {
    calls_.cuKernelGetLibrary(
        &library, static_cast<CUkernel>(has_library_kernel ? node.library_kernel : node.kernel));
  }
  ContextHandle context = node.context != nullptr ? node.context : driver_.current_context();
  const RelaxedCaptureMode relaxed(driver_);
  return {driver_.kernel_name(node.kernel, nullptr),
          {module, library},
          driver_.resources(node.kernel, context)};
}

void GraphInspector::add_edges_into(NodeHandle handle, std::vector<Edge>& edges) {
  auto* node = static_cast<CUgraphNode>(handle);
  const auto get = [&](CUgraphNode* from, CUgraphEdgeData* data, size_t* count) {
    calls_.cuGraphNodeGetDependencies_v2 != nullptr
        ? call_or_throw(calls_.cuGraphNodeGetDependencies_v2, node, from, data, count)
        : call_or_throw(calls_.cuGraphNodeGetDependencies, node, from, count);
  };
  // Few nodes have more than one.
  CUgraphNode only = nullptr;
  CUgraphEdgeData its_data{};
  size_t count = 0;
  get(nullptr, nullptr, &count);
  if (count == 1) {
    get(&only, &its_data, &count);
    return edges.push_back({only, node, kind_of(its_data)});
  }
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) get(from.data(), data.data(), &count);
  for (size_t i = 0; i < count; ++i) edges.push_back({from[i], node, kind_of(data[i])});
}

GraphEditor& GraphInspector::editor() {
  if (!calls_.can_instrument) throw CannotInstrument{WholeReason::old_driver};
  if (may_use_unknown_graph_call(driver_.version()))
    throw CannotInstrument{WholeReason::unknown_update};
  return editor_;
}

uint64_t GraphInspector::flags_of(CUgraphExec exec, uint64_t asked) const {
  cuuint64_t flags = asked;
  if (calls_.cuGraphExecGetFlags != nullptr) calls_.cuGraphExecGetFlags(exec, &flags);
  return flags | asked;
}

}  // namespace gtime::cuda
