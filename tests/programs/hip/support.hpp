#pragma once

// Kernels of known length. Every function here ends the program if the runtime refuses it.

#include <hip/hip_runtime_api.h>

#include "kernels.hpp"
#include "support/batch.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {

void check(hipError_t result, const char* call);
#define CHECK(call) ::gtime::programs::check(call, #call)

hipStream_t create_stream(unsigned flags = hipStreamNonBlocking);
hipEvent_t create_event();
// It has the kernels of kernels.hip.
hipModule_t load_module();
hipFunction_t function_of(hipModule_t module, const char* name);

hipError_t try_launch(const void* stub, uint64_t duration_ns, hipStream_t stream = nullptr,
                      dim3 grid = 1, dim3 block = 1);
hipError_t try_launch(hipFunction_t function, uint64_t duration_ns, hipStream_t stream = nullptr);
void launch(const char* name, uint64_t duration_ns, hipStream_t stream = nullptr, int count = 1);
void launch_batch(const char* name, hipStream_t stream = nullptr);

// A graph of one launch of kKernelNs.
hipGraphExec_t graph_of(const char* name);

}  // namespace gtime::programs
