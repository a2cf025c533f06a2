// From the parameters of a node to the work that it does.

#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

template <class Parameters>
CUDA_KERNEL_NODE_PARAMS_v3 common_kernel_fields(const Parameters& kernel) {
  return {kernel.func,         kernel.gridDimX,  kernel.gridDimY,  kernel.gridDimZ,
          kernel.blockDimX,    kernel.blockDimY, kernel.blockDimZ, kernel.sharedMemBytes,
          kernel.kernelParams, kernel.extra};
}

Function& function_of_node(const CUDA_KERNEL_NODE_PARAMS_v3& kernel) {
  if (Function* function = driver().functions.find(kernel.func)) return *function;
  Context& context = kernel.ctx != nullptr
                         ? driver().contexts.get(kernel.ctx, CUDA_ERROR_INVALID_CONTEXT)
                         : current_context();
  return function_in(
      context, kernel.func != nullptr ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern));
}

Work kernel_node_work(const CUDA_KERNEL_NODE_PARAMS_v3& kernel) {
  return recorded_kernel_work({.grid = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                               .block = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                               .shared_bytes = kernel.sharedMemBytes,
                               .parameters = kernel.kernelParams,
                               .extra = kernel.extra},
                              function_of_node(kernel));
}

CUdeviceptr copy_operand(CUmemorytype type, const void* host, CUdeviceptr device, size_t offset,
                         size_t bytes) {
  require(type != CU_MEMORYTYPE_ARRAY, CUDA_ERROR_NOT_SUPPORTED);
  if (type == CU_MEMORYTYPE_HOST) {
    require(host != nullptr);
    return address_of(host) + offset;
  }
  require(find_range(device + offset, bytes) != nullptr);
  return device + offset;
}

Work copy_node_work(const CUDA_MEMCPY3D& copy) {
  const size_t bytes = copy.WidthInBytes;
  require(bytes > 0 && copy.Height > 0 && copy.Depth > 0);
  require(copy.Height == 1 && copy.Depth == 1, CUDA_ERROR_NOT_SUPPORTED);
  return copy_work(
      copy_operand(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstXInBytes, bytes),
      copy_operand(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcXInBytes, bytes),
      bytes);
}

Work fill_node_work(const CUDA_MEMSET_NODE_PARAMS_v2& fill) {
  require(fill.width > 0 && fill.height > 0);
  require(fill.height == 1, CUDA_ERROR_NOT_SUPPORTED);
  return fill_work(fill.dst, fill.value, fill.elementSize, fill.width);
}

}  // namespace

bool has_settable_parameters(CUgraphNodeType type) {
  return type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
         type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

Work work_of(const CUgraphNodeParams& parameters) {
  switch (parameters.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_node_work(parameters.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copy_node_work(parameters.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return fill_node_work(parameters.memset);
    case CU_GRAPH_NODE_TYPE_HOST:
      return host_work(parameters.host.fn, parameters.host.userData);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return event_work(parameters.eventRecord.event, parameters.type);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return event_work(parameters.eventWait.event, parameters.type);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      require(is_allocated(parameters.free.dptr));
      return {.type = parameters.type};
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return {.type = parameters.type};
    default:
      fail(CUDA_ERROR_NOT_SUPPORTED);
  }
}

void put(CUgraphNodeParams& general, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  general.kernel = common_kernel_fields(required(kernel));
}

void put(CUgraphNodeParams& general, const CUDA_KERNEL_NODE_PARAMS_v2* kernel) {
  general.kernel = common_kernel_fields(required(kernel));
  general.kernel.kern = kernel->kern;
  general.kernel.ctx = kernel->ctx;
}

void put(CUgraphNodeParams& general, const CUDA_MEMCPY3D* copy, CUcontext context) {
  general.memcpy = {.copyCtx = context, .copyParams = required(copy)};
}

void put(CUgraphNodeParams& general, const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  const auto& [address, pitch, value, element_bytes, width, height] = required(fill);
  general.memset = {address, pitch, value, element_bytes, width, height, context};
}

void put(CUgraphNodeParams& general, const CUDA_HOST_NODE_PARAMS* host) {
  const auto& [function, data] = required(host);
  general.host = {function, data};
}

void put(CUgraphNodeParams& general, CUgraph child) { general.graph = {child}; }

void put(CUgraphNodeParams& general, CUevent event) {
  if (general.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    general.eventRecord = {event};
  } else {
    general.eventWait = {event};
  }
}

void put(CUgraphNodeParams& general, CUdeviceptr address_to_free) {
  general.free = {address_to_free};
}

}  // namespace gtime::sim
