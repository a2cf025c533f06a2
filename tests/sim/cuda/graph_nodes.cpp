// Adding, reading and changing the nodes of a graph.

#include <cstring>

#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

Node& find_node_of_type(CUgraphNode handle, CUgraphNodeType type) {
  Node& node = find_node(handle);
  require(node.work.type == type);
  return node;
}

Graph& take_child(const CUDA_CHILD_GRAPH_NODE_PARAMS& child) {
  Graph& graph = find_graph(child.graph);
  if (child.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) return clone_graph(graph);
  require(!graph.is_body);
  return graph;
}

size_t chosen_branch(const Graph& graph, const CUDA_CONDITIONAL_NODE_PARAMS& conditional) {
  require(conditional.handle > 0 && conditional.handle <= graph.conditions.size());
  require(conditional.size > 0);
  const unsigned value = graph.conditions[conditional.handle - 1];
  if (conditional.type == CU_GRAPH_COND_TYPE_SWITCH) return value;
  // Nothing could end the loop.
  require(conditional.type == CU_GRAPH_COND_TYPE_IF || value == 0, CUDA_ERROR_NOT_SUPPORTED);
  return value != 0 ? 0 : 1;
}

template <class Parameters>
const Function& describe_kernel(CUgraphNode handle, Parameters& kernel) {
  KernelCall& call = *find_node_of_type(handle, CU_GRAPH_NODE_TYPE_KERNEL).work.call;
  require(is_loaded(call), CUDA_ERROR_INVALID_HANDLE);
  kernel = {driver().functions.handle(*call.function),
            call.grid.x,
            call.grid.y,
            call.grid.z,
            call.block.x,
            call.block.y,
            call.block.z,
            call.shared_bytes,
            call.arguments.data()};
  return *call.function;
}

}  // namespace

void node_add_v1(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                 CUgraphNodeParams* parameters) {
  node_add(handle, graph, dependencies, nullptr, count, parameters);
}

void node_add(CUgraphNode* handle, CUgraph graph_handle, const CUgraphNode* dependencies,
              const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* parameters) {
  CUgraphNode& result = required(handle);
  require(count == 0 || dependencies != nullptr);
  const Lock lock = lock_driver();
  Graph& graph = find_graph(graph_handle);
  Work work = work_of(required(parameters));
  std::vector<Edge> edges;
  for (size_t index = 0; index < count; ++index) {
    const Edge edge{&find_node(dependencies[index]),
                    data != nullptr ? data[index] : CUgraphEdgeData{}};
    check_new_edge(graph, edge, edges, work.type);
    edges.push_back(edge);
  }

  std::vector<Graph*> bodies;
  if (work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    bodies.push_back(&take_child(parameters->graph));
  } else if (work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    require(!graph.is_body, CUDA_ERROR_NOT_SUPPORTED);
    work.chosen_body = chosen_branch(graph, parameters->conditional);
    while (bodies.size() < parameters->conditional.size) bodies.push_back(&create_graph());
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    require(!graph.is_body, CUDA_ERROR_NOT_SUPPORTED);
    parameters->alloc.dptr = address_of(map_memory(parameters->alloc.bytesize, false));
  }

  Node& node = add_node(graph, work, edges);
  for (Graph* body : bodies) adopt_body(node, *body);
  if (work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    for (Graph* body : bodies) node.branch_handles.push_back(driver().graphs.handle(*body));
    parameters->conditional.phGraph_out = node.branch_handles.data();
  }
  result = driver().nodes.handle(node);
}

void node_add_allocation(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies,
                         size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  CUgraphNodeParams general{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  general.alloc = {.bytesize = required(parameters).bytesize};
  node_add(handle, graph, dependencies, nullptr, count, &general);
  parameters->dptr = general.alloc.dptr;
}

void node_set(CUgraphNode handle, CUgraphNodeParams* parameters) {
  const Lock lock = lock_driver();
  Node& node = find_node_of_type(handle, required(parameters).type);
  require(has_settable_parameters(node.work.type), CUDA_ERROR_NOT_SUPPORTED);
  node.work = work_of(*parameters);
  if (node.work.type != CU_GRAPH_NODE_TYPE_GRAPH) return;
  Graph& child = take_child(parameters->graph);
  destroy_graph(*node.bodies.front());
  node.bodies.clear();
  adopt_body(node, child);
}

void node_get_type(CUgraphNode handle, CUgraphNodeType* type) {
  const Lock lock = lock_driver();
  const Work& work = find_node(handle).work;
  required(type) = work.type;
  // Older headers' enum does not reach those numbers.
  if (work.batch_type != 0) std::memcpy(type, &work.batch_type, sizeof *type);
}

void node_get_child(CUgraphNode handle, CUgraph* child) {
  const Lock lock = lock_driver();
  const Node& node = find_node_of_type(handle, CU_GRAPH_NODE_TYPE_GRAPH);
  required(child) = driver().graphs.handle(*node.bodies.front());
}

void node_get_kernel_v1(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  const Lock lock = lock_driver();
  describe_kernel(handle, required(parameters));
}

void node_get_kernel(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  const Lock lock = lock_driver();
  const Function& function = describe_kernel(handle, required(parameters));
  if (function.kernel != nullptr) parameters->kern = driver().kernels.handle(*function.kernel);
  parameters->ctx = driver().contexts.handle(*function.context);
}

// Both give the addresses and the size, but not the form that the node was made in.
void node_get_copy(CUgraphNode handle, CUDA_MEMCPY3D* parameters) {
  const Lock lock = lock_driver();
  const Work& work = find_node_of_type(handle, CU_GRAPH_NODE_TYPE_MEMCPY).work;
  required(parameters) = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = work.from,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = work.to,
                          .WidthInBytes = work.bytes,
                          .Height = 1,
                          .Depth = 1};
}

void node_get_fill(CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS* parameters) {
  const Lock lock = lock_driver();
  const Work& work = find_node_of_type(handle, CU_GRAPH_NODE_TYPE_MEMSET).work;
  required(parameters) = {.dst = work.to, .elementSize = 1, .width = work.bytes, .height = 1};
}

// An attribute that is not modelled reads as zero.
void node_get_attribute(CUgraphNode handle, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  const Lock lock = lock_driver();
  const auto& attributes = find_node_of_type(handle, CU_GRAPH_NODE_TYPE_KERNEL).attributes;
  required(value) = {};
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) value->cooperative = attributes.cooperative ? 1 : 0;
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) value->priority = attributes.priority;
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE && attributes.device_updatable) {
    value->deviceUpdatableKernelNode = {1, reinterpret_cast<CUgraphDeviceNode>(handle)};
  }
}

void node_set_attribute(CUgraphNode handle, CUkernelNodeAttrID id,
                        const CUkernelNodeAttrValue* value) {
  const Lock lock = lock_driver();
  set_attribute(find_node_of_type(handle, CU_GRAPH_NODE_TYPE_KERNEL).attributes, id,
                required(value));
}

}  // namespace gtime::sim
