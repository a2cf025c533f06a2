#pragma once

#include <cuda.h>

// The driver's graph calls, by the rules of api.h.
namespace gtime::sim {

// graphs.cpp
void graph_create(CUgraph* handle, unsigned flags);
void graph_destroy(CUgraph handle);
void graph_clone(CUgraph* clone, CUgraph handle);
void graph_get_nodes(CUgraph handle, CUgraphNode* nodes, size_t* count);
void graph_get_roots(CUgraph handle, CUgraphNode* nodes, size_t* count);
void node_find_in_clone(CUgraphNode* found, CUgraphNode original, CUgraph clone);
void node_destroy(CUgraphNode handle);
void condition_create(CUgraphConditionalHandle* condition, CUgraph handle, CUcontext context,
                      unsigned default_value, unsigned flags);

// graph_edges.cpp
void edges_add_v1(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, size_t count);
void edges_add(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
               const CUgraphEdgeData* data, size_t count);
void edges_remove_v1(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, size_t count);
void edges_remove(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                  const CUgraphEdgeData* data, size_t count);
void edges_get_v1(CUgraph handle, CUgraphNode* from, CUgraphNode* to, size_t* count);
void edges_get(CUgraph handle, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
               size_t* count);
void dependencies_get_v1(CUgraphNode handle, CUgraphNode* nodes, size_t* count);
void dependencies_get(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count);
void dependents_get_v1(CUgraphNode handle, CUgraphNode* nodes, size_t* count);
void dependents_get(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count);

// graph_nodes.cpp
void node_add_v1(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                 CUgraphNodeParams* parameters);
void node_add(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies,
              const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* parameters);
void node_add_allocation(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies,
                         size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters);
void node_set(CUgraphNode handle, CUgraphNodeParams* parameters);
void node_get_type(CUgraphNode handle, CUgraphNodeType* type);
void node_get_child(CUgraphNode handle, CUgraph* child);
void node_get_kernel_v1(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v1* parameters);
void node_get_copy(CUgraphNode handle, CUDA_MEMCPY3D* parameters);
void node_get_fill(CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS* parameters);
void node_get_kernel(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v2* parameters);
void node_get_attribute(CUgraphNode handle, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value);
void node_set_attribute(CUgraphNode handle, CUkernelNodeAttrID id,
                        const CUkernelNodeAttrValue* value);

// graph_plans.cpp
void graph_instantiate_v1(CUgraphExec* exec, CUgraph handle, CUgraphNode* error_node, char* log,
                          size_t log_capacity);
void graph_instantiate_with_flags(CUgraphExec* exec, CUgraph handle, unsigned long long flags);
void graph_instantiate(CUgraphExec* exec, CUgraph handle,
                       CUDA_GRAPH_INSTANTIATE_PARAMS* parameters);
void exec_get_flags(CUgraphExec handle, cuuint64_t* flags);
void exec_destroy(CUgraphExec handle);

// graph_replays.cpp
void exec_launch(CUgraphExec handle, CUstream stream);
void exec_upload(CUgraphExec handle, CUstream stream);

// graph_updates.cpp
void exec_set(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams* parameters);
void exec_set_enabled(CUgraphExec handle, CUgraphNode node, unsigned enabled);
void exec_get_enabled(CUgraphExec handle, CUgraphNode node, unsigned* enabled);
CUresult exec_update_v1(CUgraphExec handle, CUgraph graph, CUgraphNode* error_node,
                        CUgraphExecUpdateResult* result);
CUresult exec_update(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo* outcome);

// node_parameters.cpp: puts the arguments of a call for one type of node into the general form.
inline void put(CUgraphNodeParams& /*general*/) {}
void put(CUgraphNodeParams& general, const CUDA_KERNEL_NODE_PARAMS_v1* kernel);
void put(CUgraphNodeParams& general, const CUDA_KERNEL_NODE_PARAMS_v2* kernel);
void put(CUgraphNodeParams& general, const CUDA_MEMCPY3D* copy, CUcontext context = nullptr);
void put(CUgraphNodeParams& general, const CUDA_MEMSET_NODE_PARAMS* fill,
         CUcontext context = nullptr);
void put(CUgraphNodeParams& general, const CUDA_HOST_NODE_PARAMS* host);
void put(CUgraphNodeParams& general, CUgraph child);
void put(CUgraphNodeParams& general, CUevent event);
void put(CUgraphNodeParams& general, CUdeviceptr address_to_free);

template <CUgraphNodeType Type, class... Arguments>
void node_add_as(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                 Arguments... arguments) {
  CUgraphNodeParams general{.type = Type};
  put(general, arguments...);
  node_add(handle, graph, dependencies, nullptr, count, &general);
}

template <CUgraphNodeType Type, class... Arguments>
void node_set_as(CUgraphNode handle, Arguments... arguments) {
  CUgraphNodeParams general{.type = Type};
  put(general, arguments...);
  node_set(handle, &general);
}

template <CUgraphNodeType Type, class... Arguments>
void exec_set_as(CUgraphExec handle, CUgraphNode node, Arguments... arguments) {
  CUgraphNodeParams general{.type = Type};
  put(general, arguments...);
  exec_set(handle, node, &general);
}

}  // namespace gtime::sim
