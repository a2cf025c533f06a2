#include "nodes.hpp"

#include <cudaTypedefs.h>

#include "building.hpp"
#include "sim/cuda/mix.h"

namespace gtime::programs {
namespace {

struct HostCall {
  uint64_t* target;
  const uint64_t* source;
  uint64_t salt;
};

void mix_on_host(void* data) {
  const HostCall& call = *static_cast<const HostCall*>(data);
  *call.target = sim::mix(*call.target, *call.source, call.salt);
}

// Kept for good, since a queued replay may still use it after its node has changed.
HostCall* keep_host_call(const Operation& operation) {
  static std::deque<HostCall> calls;
  return &calls.emplace_back(HostCall{reinterpret_cast<uint64_t*>(operation.target->address),
                                      reinterpret_cast<uint64_t*>(operation.source->address),
                                      operation.salt});
}

CUresult add_typed(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                   const Parameters& with, Form form) {
  switch (with.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (form == Form::kTyped)
        return cuGraphAddKernelNode(node, graph, after, count, &with.kernel);
      return resolve<PFN_cuGraphAddKernelNode_v10000>("cuGraphAddKernelNode", 10000)(
          node, graph, after, count, &with.older_kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return cuGraphAddMemcpyNode(node, graph, after, count, &with.copy, with.context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return cuGraphAddMemsetNode(node, graph, after, count, &with.fill, with.context);
    case CU_GRAPH_NODE_TYPE_HOST:
      return cuGraphAddHostNode(node, graph, after, count, &with.host);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return cuGraphAddChildGraphNode(node, graph, after, count, with.child);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return cuGraphAddEventRecordNode(node, graph, after, count, with.event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return cuGraphAddEventWaitNode(node, graph, after, count, with.event);
    default:
      return cuGraphAddEmptyNode(node, graph, after, count);
  }
}

CUresult set_typed(CUgraphNode node, const Parameters& with, Form form) {
  switch (with.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (form == Form::kTyped) return cuGraphKernelNodeSetParams(node, &with.kernel);
      return resolve<PFN_cuGraphKernelNodeSetParams_v10000>("cuGraphKernelNodeSetParams", 10000)(
          node, &with.older_kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return cuGraphMemcpyNodeSetParams(node, &with.copy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return cuGraphMemsetNodeSetParams(node, &with.fill);
    case CU_GRAPH_NODE_TYPE_HOST:
      return cuGraphHostNodeSetParams(node, &with.host);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return cuGraphEventRecordNodeSetEvent(node, with.event);
    default:
      return cuGraphEventWaitNodeSetEvent(node, with.event);
  }
}

}  // namespace

Parameters::Parameters(const Operation& operation) : type(operation.type), event(operation.event) {
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    values_[0] = operation.duration_ns;
    values_[1] = operation.target->address;
    values_[2] = operation.source->address;
    values_[3] = operation.salt;
    const Kernel& code = *operation.kernel;
    older_kernel = {code.function, operation.blocks, 1, 1, operation.threads, 1, 1, 0, arguments_};
    kernel = {code.function, operation.blocks, 1, 1, operation.threads, 1, 1, 0, arguments_};
    if (code.in_library != nullptr) {
      kernel.func = nullptr;
      kernel.kern = code.in_library;
      kernel.ctx = context;
    }
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = operation.source->address;
    copy.dstDevice = operation.target->address;
    copy.WidthInBytes = operation.bytes;
    copy.Height = copy.Depth = 1;
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    fill = {.dst = operation.target->address,
            .value = static_cast<uint32_t>(operation.salt),
            .elementSize = sizeof(uint32_t),
            .width = operation.bytes / sizeof(uint32_t),
            .height = 1};
  } else if (type == CU_GRAPH_NODE_TYPE_HOST) {
    host = {mix_on_host, keep_host_call(operation)};
  } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    Model model = operation.child;
    child = build(model);
  }
}

Parameters::~Parameters() {
  if (child != nullptr) CHECK(cuGraphDestroy(child));
}

CUgraphNodeParams Parameters::general() const {
  CUgraphNodeParams all{.type = type};
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    all.kernel = {kernel.func, kernel.gridDimX,     1,       1,           kernel.blockDimX, 1, 1,
                  0,           kernel.kernelParams, nullptr, kernel.kern, kernel.ctx};
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    all.memcpy = {.copyCtx = context, .copyParams = copy};
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    all.memset = {fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, 1, context};
  } else if (type == CU_GRAPH_NODE_TYPE_HOST) {
    all.host = {host.fn, host.userData};
  } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    all.graph = {child};
  } else if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    all.eventRecord = {event};
  } else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    all.eventWait = {event};
  }
  return all;
}

void add_node(CUgraph graph, Operation& operation, const std::vector<CUgraphNode>& dependencies,
              Form form) {
  const Parameters with(operation);
  if (form == Form::kGeneral) {
    CUgraphNodeParams general = with.general();
    CHECK(cuGraphAddNode(&operation.node, graph, dependencies.data(), nullptr, dependencies.size(),
                         &general));
  } else {
    CHECK(add_typed(&operation.node, graph, dependencies.data(), dependencies.size(), with, form));
  }
  if (operation.type != CU_GRAPH_NODE_TYPE_GRAPH) return;
  CUgraph child = nullptr;
  CHECK(cuGraphChildGraphNodeGetGraph(operation.node, &child));
  find_nodes(child, operation.child);
}

// A child is changed node by node, since replacing it would end the life of its nodes.
void set_in_graph(const Operation& operation, Form form) {
  for (const Operation& nested : operation.child) set_in_graph(nested, form);
  if (operation.type == CU_GRAPH_NODE_TYPE_GRAPH || operation.type == CU_GRAPH_NODE_TYPE_EMPTY) {
    return;
  }
  const Parameters with(operation);
  CUgraphNodeParams general = with.general();
  CHECK(form == Form::kGeneral ? cuGraphNodeSetParams(operation.node, &general)
                               : set_typed(operation.node, with, form));
}

CUresult set_in_executable(CUgraphExec executable, const Operation& operation, Form form) {
  const Parameters with(operation);
  CUgraphNode node = operation.node;
  if (form == Form::kGeneral) {
    CUgraphNodeParams general = with.general();
    return cuGraphExecNodeSetParams(executable, node, &general);
  }
  switch (with.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (form == Form::kTyped)
        return cuGraphExecKernelNodeSetParams(executable, node, &with.kernel);
      return resolve<PFN_cuGraphExecKernelNodeSetParams_v10010>(
          "cuGraphExecKernelNodeSetParams", 10010)(executable, node, &with.older_kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return cuGraphExecMemcpyNodeSetParams(executable, node, &with.copy, with.context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return cuGraphExecMemsetNodeSetParams(executable, node, &with.fill, with.context);
    case CU_GRAPH_NODE_TYPE_HOST:
      return cuGraphExecHostNodeSetParams(executable, node, &with.host);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return cuGraphExecChildGraphNodeSetParams(executable, node, with.child);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return cuGraphExecEventRecordNodeSetEvent(executable, node, with.event);
    default:
      return cuGraphExecEventWaitNodeSetEvent(executable, node, with.event);
  }
}

void enqueue(const Operation& operation, CUstream stream) {
  const Parameters with(operation);
  switch (with.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return CHECK(cuLaunchKernel(operation.kernel->function, operation.blocks, 1, 1,
                                  operation.threads, 1, 1, 0, stream, with.kernel.kernelParams,
                                  nullptr));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return CHECK(
          cuMemcpyDtoDAsync(with.copy.dstDevice, with.copy.srcDevice, operation.bytes, stream));
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return CHECK(cuMemsetD32Async(with.fill.dst, with.fill.value, with.fill.width, stream));
    case CU_GRAPH_NODE_TYPE_HOST:
      return CHECK(cuLaunchHostFunc(stream, with.host.fn, with.host.userData));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return CHECK(cuEventRecordWithFlags(with.event, stream, CU_EVENT_RECORD_EXTERNAL));
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return CHECK(cuStreamWaitEvent(stream, with.event, CU_EVENT_WAIT_EXTERNAL));
    default:
      return check(CUDA_ERROR_NOT_SUPPORTED, "putting this type of node on a stream");
  }
}

}  // namespace gtime::programs
