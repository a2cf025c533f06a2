#pragma once

#include <cuda.h>

// A call that no real driver has, to stand for an update call that a later CUDA might add. It acts
// as cuGraphExecKernelNodeSetParams.
extern "C" CUresult cuGraphExecFutureNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                                   const CUDA_KERNEL_NODE_PARAMS* parameters);
using PFN_cuGraphExecFutureNodeSetParams_v13000 = decltype(&cuGraphExecFutureNodeSetParams);
