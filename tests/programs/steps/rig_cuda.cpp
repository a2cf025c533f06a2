#include <nvtx3/nvToolsExt.h>

#include <array>
#include <cstdio>
#include <list>
#include <map>
#include <vector>

#include "rig.hpp"
#include "support/gpu.hpp"

// Their header is in a package of its own.
extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

// clang-format off
#define LAUNCH_HERE(name, arguments) \
  CHECK(cuLaunchKernel(kernel_named(name), 1, 1, 1, 1, 1, 1, 0, streams[0], arguments, nullptr)), std::printf("%s %d\n", name, __LINE__)
// clang-format on

namespace gtime::programs::rig {
namespace {

std::array<CUstream, 2> streams;
CUgraphExec graph = nullptr;

CUfunction kernel_named(const std::string& name) {
  static std::map<std::string, CUfunction> kernels;
  CUfunction& kernel = kernels[name];
  if (kernel == nullptr) kernel = load_kernel(name);
  return kernel;
}

CUdeviceptr unified(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

[[gnu::always_inline]] inline void launch_inlined(void** arguments) {
  LAUNCH_HERE("inlined", arguments);
}

}  // namespace

void open() {
  use_primary_context();
  if (streams[0] == nullptr) streams = {create_stream(), create_stream()};
}

void launch(const std::string& name, uint64_t duration_ns, int stream) {
  programs::launch(kernel_named(name), duration_ns, streams.at(stream));
}

void launch_from_three_sites() {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  LAUNCH_HERE("first", &argument);
  LAUNCH_HERE("second", &argument);
  launch_inlined(&argument);
}

void synchronize() { CHECK(cuCtxSynchronize()); }

void begin_capture() { CHECK(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_RELAXED)); }

void end_capture() {
  CUgraph captured = nullptr;
  CHECK(cuStreamEndCapture(streams[0], &captured));
  CHECK(cuGraphInstantiateWithFlags(&graph, captured, 0));
  CHECK(cuGraphDestroy(captured));
}

void replay() { CHECK(cuGraphLaunch(graph, streams[0])); }

void* allocate(const std::string& kind, size_t bytes) {
  static std::list<std::vector<char>> pageable;
  if (kind == "pageable") return pageable.emplace_back(bytes).data();
  void* pinned = nullptr;
  if (kind == "pinned") {
    CHECK(cuMemAllocHost(&pinned, bytes));
    return pinned;
  }
  CUdeviceptr address = 0;
  use_primary_context(kind == "peer" ? 1 : 0);
  CHECK(cuMemAlloc(&address, bytes));
  use_primary_context();
  return reinterpret_cast<void*>(address);
}

bool copy(void* to, const void* from, size_t bytes, bool waits) {
  return (waits ? cuMemcpy(unified(to), unified(from), bytes)
                : cuMemcpyAsync(unified(to), unified(from), bytes, streams[0])) == CUDA_SUCCESS;
}

void fill(void* to, size_t bytes) {
  CHECK(cuMemsetD32Async(unified(to), 0, bytes / 4, streams[0]));
}

int push(const char* label) { return nvtxRangePushA(label); }
int pop() { return nvtxRangePop(); }
uint64_t start(const char* label) { return nvtxRangeStartA(label); }
void stop(uint64_t id) { nvtxRangeEnd(id); }
void switch_profiler(bool on) { CHECK(on ? cuProfilerStart() : cuProfilerStop()); }

}  // namespace gtime::programs::rig
