#pragma once

// What the timer's scenarios need of a GPU, in one form for both vendors. Every function here ends
// the program if the runtime refuses it.

#include <cstdint>
#include <functional>

#ifdef GTIME_TIMER_CUDA
#include <cuda_runtime_api.h>
#else
#include <hip/hip_runtime_api.h>
#endif

namespace gtime::programs::vendor {

#ifdef GTIME_TIMER_CUDA
using Stream = cudaStream_t;
using Graph = cudaGraphExec_t;
inline const Stream kPerThreadStream = cudaStreamPerThread;
#else
using Stream = hipStream_t;
using Graph = hipGraphExec_t;
inline const Stream kPerThreadStream = hipStreamPerThread;
#endif

// Longer than a test may take. A scenario that launches it ends with `abandon_gpu`.
constexpr uint64_t kEndlessNs = 60'000'000'000;

void use_device(int device);
int device_in_use();

// A blocking one is ordered with the legacy default stream.
Stream create_stream(bool blocking = false);
void destroy_stream(Stream stream);

void launch(uint64_t duration_ns, Stream stream);
Graph capture(Stream stream, const std::function<void()>& work);
void replay(Graph graph, Stream stream);

// Makes a call fail, and returns the error that it leaves.
int cause_error();
int take_last_error();

}  // namespace gtime::programs::vendor
