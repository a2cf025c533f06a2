#include <cstdio>
#include <thread>

#include "support.hpp"

namespace gtime::programs {
namespace {

// Prints the number of nodes, which an event of the shim's would add to.
hipGraph_t end_capture(hipStream_t stream) {
  hipGraph_t graph = nullptr;
  CHECK(hipStreamEndCapture(stream, &graph));
  size_t nodes = 0;
  CHECK(hipGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%zu nodes\n", nodes);
  return graph;
}

// The stream still has timed launches in flight when its capture begins, and they finish within it.
SCENARIO(capture_and_replay) {
  hipStream_t stream = create_stream();
  hipStream_t forked = create_stream();
  hipEvent_t event = create_event();
  launch_batch("work", stream);
  launch_batch("work", forked);
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  launch("work", kMillisecond, stream);
  sleep_ms(50);
  CHECK(hipEventRecord(event, stream));
  CHECK(hipStreamWaitEvent(forked, event, 0));
  launch("work", kMillisecond, forked);
  CHECK(hipEventRecord(event, forked));
  CHECK(hipStreamWaitEvent(stream, event, 0));
  launch("other", 18 * kMillisecond, stream);
  hipGraphExec_t executable = nullptr;
  CHECK(hipGraphInstantiate(&executable, end_capture(stream), nullptr, nullptr, 0));
  for (int i = 0; i < kBatchLaunches; ++i) CHECK(hipGraphLaunch(executable, stream));
  CHECK(hipStreamSynchronize(stream));
  CHECK(hipGraphExecDestroy(executable));
}

// Afterwards no capture is open, so an unread error costs no launch its time.
SCENARIO(destroy_during_capture) {
  hipStream_t stream = create_stream();
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  CHECK(hipStreamDestroy(stream));
  for (int i = 0; i < kBatchLaunches; ++i) {
    static_cast<void>(hipSetDevice(99));
    launch("work", kKernelNs);
  }
  CHECK(hipDeviceSynchronize());
}

// Another thread meets a device, a stream and kernels for the first time during a global capture.
SCENARIO(beside_a_capture) {
  hipStream_t captured = create_stream(hipStreamDefault);
  hipStream_t running = create_stream();
  CHECK(hipSetDevice(1));
  hipStream_t on_other_device = create_stream();
  CHECK(hipSetDevice(0));
  CHECK(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
  launch("brief", 0, captured);
  std::thread([&] {
    launch_batch("work", running);
    launch_batch("work", on_other_device);
    // Asking whether the null stream is being captured would fail now.
    launch_batch("other");
    std::printf("last error %d\n", hipGetLastError());
  }).join();
  sleep_ms(50);
  launch("brief", 0, captured);
  end_capture(captured);
  CHECK(hipDeviceSynchronize());
}

}  // namespace
}  // namespace gtime::programs
