#pragma once

// Cooperative, cluster and green-context launches. Each adds one right result, or none.

#include <cooperative_groups.h>

#include "common.cuh"

namespace cg = cooperative_groups;

constexpr int kSpecialLaunches = 50;
constexpr uint64_t kSpecialKernelNs = 100 * kMicrosecond;
constexpr int kClusterBlocks = 4;

__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    whole_grid(DeviceState* state) {
  spin_for(kSpecialKernelNs);
  if (threadIdx.x == 0) atomicAdd(&state->arrived, 1);
  const cg::grid_group grid = cg::this_grid();
  grid.sync();
  if (grid.thread_rank() == 0) state->right_results += atomicExch(&state->arrived, 0) == gridDim.x;
}

__global__ void in_clusters(DeviceState* state) {
  __shared__ unsigned own_block;
  const cg::cluster_group cluster = cg::this_cluster();
  spin_for(kSpecialKernelNs);
  own_block = blockIdx.x;
  cluster.sync();
  if (blockIdx.x == 0)
    state->right_results +=
        *cluster.map_shared_rank(&own_block, kClusterBlocks - 1) == kClusterBlocks - 1;
  cluster.sync();
}

// Its result is right if the launch before it had ended when it began.
__global__ void in_green_context(volatile DeviceState* state, int number) {
  const int before = state->right_results;
  spin_for(kSpecialKernelNs);
  if (before == number) state->right_results = number + 1;
}

// `launch` is given the number of launches before it.
template <class Launch>
void repeat_special_launch(Launch launch, cudaStream_t stream) {
  int launches = 0;
  print_wall_time([&] {
    for (int i = 0; i < kSpecialLaunches; ++i) launch(launches++);
    CHECK(cudaStreamSynchronize(stream));
  });
  print("launches", launches);
  print("right_results", read_state().right_results);
}

void cooperative(int) {
  load(whole_grid);
  Streams streams(1);
  void* arguments[] = {&device_state};
  const auto launch = [&](int) {
    CHECK(cudaLaunchCooperativeKernel(whole_grid, blocks_that_fill_the_card, kLargestBlock,
                                      arguments, 0, streams[0]));
  };
  repeat_special_launch(launch, streams[0]);
}

void cluster(int) {
  load(in_clusters);
  Streams streams(1);
  cudaLaunchAttribute size{};
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim = {kClusterBlocks, 1, 1};
  const auto launch = [&](int) {
    launch_with(size, 8 * kClusterBlocks, 1, streams[0], in_clusters, device_state);
  };
  repeat_special_launch(launch, streams[0]);
}

CUgreenCtx make_green_context(unsigned multiprocessors) {
  CUdevResource whole{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  CHECK(DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, multiprocessors));
  CHECK(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
  CHECK(DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return context;
}

// Some programs make the green context current, and others only use its stream.
template <bool MakesCurrent>
void green(int) {
  load(in_green_context);
  const CUgreenCtx green_context = make_green_context(16);
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  CHECK(DRIVER(cuGreenCtxStreamCreate)(&stream, green_context, CU_STREAM_NON_BLOCKING, 0));
  if (MakesCurrent) {
    CHECK(DRIVER(cuCtxFromGreenCtx)(&context, green_context));
    CHECK(DRIVER(cuCtxPushCurrent)(context));
  }
  repeat_special_launch(
      [&](int number) { in_green_context<<<1, 1, 0, stream>>>(device_state, number); }, stream);
  CHECK(cudaStreamDestroy(stream));
  if (MakesCurrent) CHECK(DRIVER(cuCtxPopCurrent)(&context));
  CHECK(DRIVER(cuGreenCtxDestroy)(green_context));
}
