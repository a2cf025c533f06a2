// Calls each launch entry point of the driver with a kernel that is named after it. The first
// argument of each scenario is the ROUTE by which it gets the entry points.

#include <cstdio>

#include "routes.hpp"
#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

template <class Function, class... Values>
void call_times(int count, EntryPoint<Function> entry, Values... values) {
  for (int i = 0; i < count; ++i) check(entry.call(values...), entry.symbol);
  CHECK(cuCtxSynchronize());
  std::puts(entry.symbol);
}

template <class Function, class... Values>
void call_for_a_batch(EntryPoint<Function> entry, Values... values) {
  call_times(kBatchLaunches, entry, values...);
}

// The numbers all differ, so that a hook that swaps two arguments shows.
constexpr CUlaunchConfig kShape{2, 3, 4, 8, 5, 1, 64};

template <class Function, class... Extra>
void launch_with_shape(EntryPoint<Function> entry, Extra... extra) {
  uint64_t duration_ns = kKernelNs;
  void* parameters[] = {&duration_ns};
  call_for_a_batch(entry, load_kernel(entry.symbol), kShape.gridDimX, kShape.gridDimY,
                   kShape.gridDimZ, kShape.blockDimX, kShape.blockDimY, kShape.blockDimZ,
                   kShape.sharedMemBytes, nullptr, parameters, extra...);
}

template <class Function>
void launch_with_config(EntryPoint<Function> entry) {
  uint64_t duration_ns = kKernelNs;
  void* parameters[] = {&duration_ns};
  call_for_a_batch(entry, &kShape, load_kernel(entry.symbol), parameters, nullptr);
}

// A replay on an idle stream reads long by the host's call, and each instrumented replay leaves the
// stream idle. In several batches, the median is a replay that was queued behind another.
template <class Function>
void launch_graph(EntryPoint<Function> entry) {
  constexpr int kBatches = 5;
  call_times(kBatches * kBatchLaunches, entry, graph_of(load_kernel(entry.symbol)), nullptr);
}

template <class Function, class... Grid>
void launch_with_stored_shape(EntryPoint<Function> entry, Grid... grid) {
  uint64_t duration_ns = kKernelNs;
  CUfunction function = load_kernel(entry.symbol);
  CHECK(cuFuncSetBlockShape(function, 1, 1, 1));
  CHECK(cuParamSetv(function, 0, &duration_ns, sizeof duration_ns));
  CHECK(cuParamSetSize(function, sizeof duration_ns));
  call_for_a_batch(entry, function, grid...);
}

SCENARIO(current) {
  const std::string& route = arguments.at(0);
  use_primary_context();
  launch_with_shape(ENTRY_POINT(cuLaunchKernel, 4000), nullptr);
  launch_with_shape(ENTRY_POINT(cuLaunchKernel_ptsz, 7000), nullptr);
  launch_with_shape(ENTRY_POINT(cuLaunchCooperativeKernel, 9000));
  launch_with_shape(ENTRY_POINT(cuLaunchCooperativeKernel_ptsz, 9000));
  launch_with_config(ENTRY_POINT(cuLaunchKernelEx, 11060));
  launch_with_config(ENTRY_POINT(cuLaunchKernelEx_ptsz, 11060));
  launch_graph(ENTRY_POINT(cuGraphLaunch, 10000));
  launch_graph(ENTRY_POINT(cuGraphLaunch_ptsz, 10000));
}

SCENARIO(deprecated) {
  const std::string& route = arguments.at(0);
  use_primary_context();
  launch_with_stored_shape(ENTRY_POINT(cuLaunch, 2000));
  launch_with_stored_shape(ENTRY_POINT(cuLaunchGrid, 2000), 2, 3);
  launch_with_stored_shape(ENTRY_POINT(cuLaunchGridAsync, 2000), 2, 3, create_stream());
}

SCENARIO(multi_device) {
  const std::string& route = arguments.at(0);
  uint64_t duration_ns = kKernelNs;
  void* parameters[] = {&duration_ns};
  std::vector<CUDA_LAUNCH_PARAMS> launches;
  for (const CUdevice device : {0, 1}) {
    use_primary_context(device);
    launches.push_back({load_kernel("together"), 1, 1, 1, 1, 1, 1, 0, create_stream(), parameters});
  }
  call_for_a_batch(ENTRY_POINT(cuLaunchCooperativeKernelMultiDevice, 9000), launches.data(), 2U,
                   0U);
}

}  // namespace
}  // namespace gtime::programs
