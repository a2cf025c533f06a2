// Stream capture, with timed work going on around it.

#include <cstdio>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr int kNodes = 10;
constexpr int kReplays = 3;
// Several times what the shim's first batch of events can bracket.
constexpr int kLaunchesBeside = 100;

CUstreamCaptureMode mode_named(const std::string& name) {
  if (name == "global") return CU_STREAM_CAPTURE_MODE_GLOBAL;
  return name == "relaxed" ? CU_STREAM_CAPTURE_MODE_RELAXED : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
}

void end_capture_and_replay(CUstream stream) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  size_t nodes = 0;
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%zu nodes\n", nodes);
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuCtxSynchronize());
  for (int i = 0; i < kReplays; ++i) CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuCtxSynchronize());
}

// MODE: global, thread_local or relaxed.
SCENARIO(capture) {
  CUcontext context = use_primary_context();
  CUfunction earlier = load_kernel("earlier");
  CUfunction captured = load_kernel("captured");
  CUfunction beside = load_kernel("beside");
  CUstream busy = create_stream();
  CUstream capturing = create_stream(CU_STREAM_DEFAULT);

  launch(earlier, 10 * kMillisecond, busy, kBatchLaunches);
  CHECK(cuStreamBeginCapture(capturing, mode_named(arguments.at(0))));
  launch(captured, kKernelNs, capturing, kNodes);
  launch(beside, kKernelNs, busy, kLaunchesBeside);
  std::thread([&] {
    CHECK(cuCtxSetCurrent(context));
    launch(beside, kKernelNs, busy, kLaunchesBeside);
  }).join();
  // Keeps the capture open while the shim reads the events of the other stream.
  sleep_ms(100);

  CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  CHECK(cuThreadExchangeStreamCaptureMode(&thread_mode));
  std::puts(thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL ? "mode kept" : "mode changed");
  end_capture_and_replay(capturing);
}

// The same kernel runs on the forked stream before the capture begins, before the stream joins it,
// and after it ends.
SCENARIO(forked_capture) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  CUstream origin = create_stream();
  CUstream branch = create_stream();
  launch_batch(function, branch);

  CHECK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch_batch(function, branch);
  CHECK(cuStreamWaitEvent(branch, record_event(origin), 0));
  launch(function, kKernelNs, origin, kNodes / 2);
  launch(function, kKernelNs, branch, kNodes / 2);
  CHECK(cuStreamWaitEvent(origin, record_event(branch), 0));
  end_capture_and_replay(origin);

  launch_batch(function, branch);
  CHECK(cuCtxSynchronize());
}

// A kernel whose time gtime knows fills a stream while another stream is captured.
SCENARIO(backlog_beside_capture) {
  use_primary_context();
  CUfunction function = load_kernel("beside");
  CUfunction captured = load_kernel("captured");
  CUstream capturing = create_stream();
  CUstream busy = create_stream();
  launch_batch(function, busy);
  CHECK(cuCtxSynchronize());
  sleep_ms(100);

  CHECK(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch(captured, kKernelNs, capturing, kNodes);
  launch(function, kKernelNs, busy, kLaunchesBeside);
  end_capture_and_replay(capturing);
}

// LAUNCHES of an empty kernel, after a capture has ended and its stream has been destroyed.
SCENARIO(after_capture) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  graph_of(function);
  launch(function, 0, create_stream(), std::stoi(arguments.at(0)));
  CHECK(cuCtxSynchronize());
}

}  // namespace
}  // namespace gtime::programs
