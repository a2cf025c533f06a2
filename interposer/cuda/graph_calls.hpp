#pragma once

#include <cuda.h>

#include "graph/graph_api.hpp"

// The driver functions that the shim calls for graphs: those without which it cannot instrument
// one, then those that not every such driver has.
// clang-format off
#define GTIME_CUDA_FOR_INSTRUMENTING(X) \
  X(cuEventSynchronize) X(cuGraphAddDependencies) X(cuGraphAddEmptyNode) \
  X(cuGraphAddEventRecordNode) X(cuGraphChildGraphNodeGetGraph) X(cuGraphClone) X(cuGraphDestroy) \
  X(cuGraphDestroyNode) X(cuGraphExecDestroy) \
  X(cuGraphExecEventRecordNodeSetEvent) X(cuGraphGetNodes) X(cuGraphInstantiateWithFlags) \
  X(cuGraphKernelNodeGetParams) X(cuGraphNodeFindInClone) X(cuGraphNodeGetDependencies) \
  X(cuGraphNodeGetType) X(cuGraphRemoveDependencies) X(cuGraphUpload) \
  X(cuMemGetInfo_v2) X(cuMemHostAlloc) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuStreamGetPriority)
#define GTIME_CUDA_FOR_SOME_GRAPHS(X) \
  X(cuFuncGetModule) X(cuGraphBatchMemOpNodeSetParams) X(cuGraphEventRecordNodeSetEvent) \
  X(cuGraphEventWaitNodeSetEvent) X(cuGraphExecGetFlags) \
  X(cuGraphExternalSemaphoresSignalNodeSetParams) X(cuGraphExternalSemaphoresWaitNodeSetParams) \
  X(cuGraphHostNodeSetParams) X(cuGraphKernelNodeGetAttribute) X(cuGraphKernelNodeGetParams_v2) \
  X(cuGraphKernelNodeSetParams) X(cuGraphKernelNodeSetParams_v2) X(cuGraphMemcpyNodeSetParams) \
  X(cuGraphMemsetNodeSetParams) X(cuGraphNodeGetDependencies_v2) X(cuGraphNodeSetParams) \
  X(cuGraphRemoveDependencies_v2) X(cuCtxRecordEvent) X(cuKernelGetLibrary) \
  X(cuGraphAddDependencies_v2) X(cuGraphAddKernelNode) X(cuGraphCreate) X(cuGraphExecUpdate_v2) \
  X(cuGraphKernelNodeSetAttribute) X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams)
// clang-format on

namespace gtime::cuda {

struct GraphCalls {
#define GTIME_DECLARE(name) decltype(&::name) name = nullptr;
  GTIME_CUDA_FOR_INSTRUMENTING(GTIME_DECLARE)
  GTIME_CUDA_FOR_SOME_GRAPHS(GTIME_DECLARE)
#undef GTIME_DECLARE
  bool can_instrument = true;
};

// Throws CannotInstrument if the driver lacks the function or refuses the call.
template <WholeReason IfRefused = WholeReason::driver_refused, class Function, class... Arguments>
void call_for_graph(Function* function, Arguments... arguments) {
  if (function == nullptr) throw CannotInstrument{WholeReason::old_driver};
  if (function(arguments...) != CUDA_SUCCESS) throw CannotInstrument{IfRefused};
}

}  // namespace gtime::cuda
