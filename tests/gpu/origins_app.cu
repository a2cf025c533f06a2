// Ranges, call sites, copies and the profiler's window, through the CUDA runtime. It prints the
// line of each launch, and what the runtime says that a kernel takes.

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                 \
  do {                                                              \
    if (const int error = (call)) {                                 \
      std::fprintf(stderr, "line %d: error %d\n", __LINE__, error); \
      std::exit(1);                                                 \
    }                                                               \
  } while (false)
#define NOTE_LINE(name) std::printf("%s %d\n", name, __LINE__)

constexpr size_t kBytes = 1 << 20;
constexpr int kTile = 256;

__device__ float table[kTile];

extern "C" __global__ void unprofiled() {}
extern "C" __global__ void captured() {}
extern "C" __global__ void tiled(float* values) {
  __shared__ float tile[kTile];
  tile[threadIdx.x] = values[threadIdx.x] + table[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[kTile - 1 - threadIdx.x];
}

void copy_each_way(float* device, cudaStream_t stream) {
  std::vector<char> pageable(kBytes);
  void* pinned = nullptr;
  void* managed = nullptr;
  CHECK(cudaMallocHost(&pinned, kBytes));
  CHECK(cudaMallocManaged(&managed, kBytes));
  CHECK(cudaMemset(device, 0, kBytes));
  CHECK(cudaMemset2DAsync(device, 1024, 0, 512, 2, stream));
  CHECK(cudaMemcpy(device, pageable.data(), kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyToSymbol(table, pageable.data(), sizeof(float) * kTile));
  CHECK(cudaMemcpyAsync(device, pinned, kBytes, cudaMemcpyDefault, stream));
  CHECK(cudaMemcpy2DAsync(pinned, 1024, device, 1024, 512, 4, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaMemcpyAsync(device, device + kBytes / 8, kBytes / 2, cudaMemcpyDefault, stream));
  CHECK(cudaMemcpy(managed, device, kBytes, cudaMemcpyDefault));
  CHECK(cudaMemcpy(pageable.data(), device, kBytes, cudaMemcpyDeviceToHost));
}

// A copy in a capture is not made then, and gtime's questions about it must not spoil the capture.
void capture_and_replay(float* device, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemcpyAsync(device, device + kTile, kTile, cudaMemcpyDefault, stream));
  captured<<<1, 1, 0, stream>>>(), NOTE_LINE("captured");
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph));
  for (int i = 0; i < 5; ++i) CHECK(cudaGraphLaunch(exec, stream));
}

int main() {
  float* device = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&device, kBytes));
  CHECK(cudaStreamCreate(&stream));
  unprofiled<<<1, 1>>>();
  CHECK(cudaProfilerStart());
  nvtxRangePushA("step");
  copy_each_way(device, stream);
  tiled<<<1, kTile, 64>>>(device), NOTE_LINE("tiled");
  nvtxRangePushA("replay");
  capture_and_replay(device, stream);
  nvtxRangePop();
  nvtxRangePop();
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaProfilerStop());
  unprofiled<<<1, 1>>>();

  cudaFuncAttributes attributes{};
  CHECK(cudaFuncGetAttributes(&attributes, tiled));
  std::printf("registers %d\nshared %zu\n", attributes.numRegs, attributes.sharedSizeBytes);
  CHECK(cudaDeviceSynchronize());
}
