// The source of the samples, for nvcc and hipcc alike.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

// Not a kernel. Its array is on the stack.
__device__ __noinline__ float look_up(float x) {
  volatile float table[8];
  for (int i = 0; i < 8; ++i) table[i] = x * i;
  return table[static_cast<int>(x)];
}

template <class Value>
__global__ void tiled(Value* values) {
  __shared__ Value tile[300];
  tile[threadIdx.x] = values[0];
  __syncthreads();
  values[1] = look_up(tile[299 - threadIdx.x]);
}
template __global__ void tiled(float*);

extern "C" __global__ void plain(float* value) { *value = 1; }
