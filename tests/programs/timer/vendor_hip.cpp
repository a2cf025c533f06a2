#include "hip/support.hpp"
#include "vendor.hpp"

namespace gtime::programs::vendor {

void use_device(int device) { CHECK(hipSetDevice(device)); }

int device_in_use() {
  int device = 0;
  CHECK(hipGetDevice(&device));
  return device;
}

Stream create_stream(bool blocking) {
  return programs::create_stream(blocking ? hipStreamDefault : hipStreamNonBlocking);
}

void destroy_stream(Stream stream) { CHECK(hipStreamDestroy(stream)); }

void launch(uint64_t duration_ns, Stream stream) { programs::launch("work", duration_ns, stream); }

Graph capture(Stream stream, const std::function<void()>& work) {
  hipGraph_t graph = nullptr;
  Graph executable = nullptr;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  work();
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

void replay(Graph graph, Stream stream) { CHECK(hipGraphLaunch(graph, stream)); }

int cause_error() { return hipSetDevice(-1); }

int take_last_error() { return hipGetLastError(); }

}  // namespace gtime::programs::vendor
