#include <map>

#include "support/gpu.hpp"
#include "support/scenario.hpp"
#include "vendor.hpp"

namespace gtime::programs::vendor {

void use_device(int device) {
  if (cudaSetDevice(device) != cudaSuccess) fail("cudaSetDevice");
}

int device_in_use() {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) fail("cudaGetDevice");
  return device;
}

Stream create_stream(bool blocking) {
  use_device(device_in_use());
  return programs::create_stream(blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
}

void destroy_stream(Stream stream) { CHECK(cuStreamDestroy(stream)); }

void launch(uint64_t duration_ns, Stream stream) {
  static std::map<int, CUfunction> kernels;
  CUfunction& kernel = kernels[device_in_use()];
  if (kernel == nullptr) kernel = load_kernel("work");
  programs::launch(kernel, duration_ns, stream);
}

Graph capture(Stream stream, const std::function<void()>& work) {
  CUgraph graph = nullptr;
  Graph executable = nullptr;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  work();
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

void replay(Graph graph, Stream stream) { CHECK(cuGraphLaunch(graph, stream)); }

int cause_error() { return cudaSetDevice(-1); }

int take_last_error() { return cudaGetLastError(); }

}  // namespace gtime::programs::vendor
