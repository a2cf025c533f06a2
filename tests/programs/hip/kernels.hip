// On the stand-in for the HSA library, a kernel lasts as long as its first parameter says.

#include <hip/hip_runtime.h>

#include <cstring>

#include "kernels.hpp"

#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
#define GTIME_LAUNCHER launch_per_thread
#define GTIME_PLUGIN_ENTRY run_per_thread_plugin
using Element = double;
#else
#define GTIME_LAUNCHER launch_template
#define GTIME_PLUGIN_ENTRY run_plugin
using Element = float;

// So that the runtime has registers and shared memory to tell of.
template <int Words>
__device__ void use_shared_memory() {
  __shared__ volatile unsigned tile[Words];
  tile[threadIdx.x % Words] = threadIdx.y;
}

extern "C" __global__ void work(uint64_t /*duration_ns*/) { use_shared_memory<64>(); }
extern "C" __global__ void other(uint64_t /*duration_ns*/) { use_shared_memory<128>(); }
extern "C" __global__ void brief(uint64_t /*duration_ns*/) {}

const void* gtime::programs::stub_named(const char* name) {
  if (std::strcmp(name, "work") == 0) return reinterpret_cast<const void*>(work);
  if (std::strcmp(name, "other") == 0) return reinterpret_cast<const void*>(other);
  return std::strcmp(name, "brief") == 0 ? reinterpret_cast<const void*>(brief) : nullptr;
}
#endif

namespace algebra {
template <class T, int Width>
__global__ void scale(uint64_t /*duration_ns*/, T* /*values*/) {}
}  // namespace algebra

void gtime::programs::GTIME_LAUNCHER(unsigned blocks, uint64_t duration_ns) {
  algebra::scale<Element, 4><<<blocks, 64>>>(duration_ns, nullptr);
}

extern "C" int GTIME_PLUGIN_ENTRY(int launches, uint64_t duration_ns) {
  for (int i = 0; i < launches; ++i) gtime::programs::GTIME_LAUNCHER(1, duration_ns);
  const hipError_t launched = hipGetLastError();
  return launched != hipSuccess ? launched : hipDeviceSynchronize();
}
