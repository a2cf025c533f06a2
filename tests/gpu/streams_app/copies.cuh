#pragma once

// Kernels between copies, and memsets.

#include "common.cuh"

// It leaves room on the card, since under CUPTI fewer blocks fit and a full card takes two waves.
__global__ void produce(int* values, size_t count) {
  spin_for(25 * kMicrosecond);
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    values[i] = threadIdx.x;
}

void pipeline(int) {
  constexpr int kStreams = 4;
  constexpr int kRounds = 20;
  constexpr int kBlocks = 128;
  constexpr int kThreads = 512;
  constexpr size_t kBytes = 16 * kMebibyte;
  constexpr size_t kCount = kBytes / sizeof(int);
  load(produce);
  Streams streams(kStreams, cudaStreamDefault);
  int* values = nullptr;
  int* results = nullptr;
  CHECK(cudaMalloc(&values, kStreams * kBytes));
  CHECK(cudaMallocHost(&results, kStreams * kBytes));
  print_wall_time([&] {
    for (int round = 0; round < kRounds; ++round) {
      for (int i = 0; i < kStreams; ++i)
        produce<<<kBlocks, kThreads, 0, streams[i]>>>(values + i * kCount, kCount);
      for (int i = 0; i < kStreams; ++i)
        CHECK(cudaMemcpyAsync(results + i * kCount, values + i * kCount, kBytes,
                              cudaMemcpyDeviceToHost, streams[i]));
    }
  });
  CHECK(cudaFree(values));
  CHECK(cudaFreeHost(results));
}

void memsets(int bytes) {
  Streams streams(1);
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, bytes));
  print_wall_time([&] {
    for (int i = 0; i < 20; ++i) CHECK(cudaMemsetAsync(memory, 1, bytes, streams[0]));
  });
  CHECK(cudaFree(memory));
}
