#pragma once

// Kernels of known length. Every function here ends the program if the driver refuses it.

#include <cuda.h>

#include <cstdint>
#include <string>

#include "batch.hpp"

namespace gtime::programs {

void check(CUresult result, const char* call);
#define CHECK(call) ::gtime::programs::check(call, #call)
const char* name_of(CUresult result);

// Retains it and makes it current.
CUcontext use_primary_context(CUdevice device = 0);
CUcontext create_context();
CUgreenCtx create_green_context();
CUcontext current_context();
CUstream create_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUevent record_event(CUstream stream);

// A module whose one kernel spins for as many nanoseconds as its parameter says.
std::string spin_ptx(const std::string& name);
std::string trap_ptx(const std::string& name);
CUmodule load_module(const std::string& ptx);
CUfunction function_of(CUmodule module, const std::string& name);
CUfunction load_kernel(const std::string& name);
CUlibrary load_library(const std::string& ptx);
// A CUkernel, in the type that the launch calls take.
CUfunction kernel_of(CUlibrary library, const std::string& name);

CUresult try_launch(CUfunction function, uint64_t duration_ns, CUstream stream = nullptr,
                    unsigned blocks = 1, unsigned threads = 1);
void launch(CUfunction function, uint64_t duration_ns, CUstream stream = nullptr, int count = 1);
void launch_batch(CUfunction function, CUstream stream = nullptr);
// Loads a kernel of this name, launches a batch of it and waits for the context.
void run_batch(const std::string& name);

// A graph of one launch of kKernelNs.
CUgraphExec graph_of(CUfunction function);

void advance_simulated_clock(uint64_t ns);
// Waits for the context. On the simulator, a kernel of kLongKernelNs ends at once.
void finish_long_kernels();

}  // namespace gtime::programs
