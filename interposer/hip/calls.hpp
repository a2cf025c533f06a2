#pragma once

#include "hip_abi/api.hpp"

// The HIP runtime's functions that the shim calls: those that every release since ROCm 5.2 has,
// then those that it can do without.
// clang-format off
#define GTIME_HIP_REQUIRED(X) \
  X(hipDeviceGetPCIBusId) X(hipEventCreateWithFlags) X(hipEventElapsedTime) X(hipEventRecord) \
  X(hipFuncGetAttributes) X(hipGetDevice) X(hipGetDeviceProperties) X(hipGetLastError) \
  X(hipGetStreamDeviceId) X(hipKernelNameRef) X(hipKernelNameRefByPtr) X(hipPeekAtLastError) \
  X(hipRuntimeGetVersion) X(hipSetDevice) X(hipStreamIsCapturing) \
  X(hipStreamQuery) X(hipDeviceSynchronize) X(hipThreadExchangeStreamCaptureMode)
#define GTIME_HIP_OPTIONAL(X) \
  X(hipDeviceGetUuid) X(hipExtGetLastError) X(hipGraphChildGraphNodeGetGraph) X(hipGraphGetNodes) \
  X(hipGraphKernelNodeGetParams) X(hipGraphNodeGetDependentNodes) X(hipGraphNodeGetType) \
  X(hipFuncGetAttribute) X(hipPointerGetAttributes) X(hipStreamGetCaptureInfo_v2) \
  X(hipGetErrorName) X(hipExtStreamGetCUMask) \
  X(hipGraphNodeGetDependencies) X(hipRegisterTracerCallback)
// clang-format on

namespace gtime::hip {

struct Calls {
#define GTIME_DECLARE(name) decltype(&api::name) name = nullptr;
  GTIME_HIP_REQUIRED(GTIME_DECLARE)
  GTIME_HIP_OPTIONAL(GTIME_DECLARE)
#undef GTIME_DECLARE
};

}  // namespace gtime::hip
