// Threads, streams, and the order that streams impose on one another.

#include <cstdio>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// STREAMS (own, shared or per_thread) THREADS LAUNCHES. Odd threads run a kernel twice as long, so
// that a launch in another thread's bracket shows.
SCENARIO(threads) {
  CUcontext context = use_primary_context();
  const std::string& streams = arguments.at(0);
  const int launches = std::stoi(arguments.at(2));
  CUfunction functions[] = {load_kernel("even"), load_kernel("odd")};
  CUstream common = streams == "per_thread" ? CU_STREAM_PER_THREAD : create_stream();
  std::vector<std::thread> workers(std::stoi(arguments.at(1)));
  size_t started = 0;
  for (std::thread& worker : workers) {
    worker = std::thread([&, parity = started++ % 2] {
      CHECK(cuCtxSetCurrent(context));
      CUstream stream = streams == "own" ? create_stream() : common;
      launch(functions[parity], kKernelNs * (parity + 1), stream, launches);
      CHECK(cuStreamSynchronize(stream));
    });
  }
  for (std::thread& worker : workers) worker.join();
}

// THREADS, one after another, each of which ends with its one launch still in flight.
SCENARIO(short_lived_threads) {
  CUcontext context = use_primary_context();
  CUfunction function = load_kernel("work");
  CUstream stream = create_stream();
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    std::thread([&] {
      CHECK(cuCtxSetCurrent(context));
      launch(function, kKernelNs, stream);
    }).join();
  }
  CHECK(cuCtxSynchronize());
}

// STREAMS, with a batch on each.
SCENARIO(many_streams) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  std::vector<CUstream> streams(std::stoi(arguments.at(0)));
  for (CUstream& stream : streams) stream = create_stream();
  for (CUstream stream : streams) launch_batch(function, stream);
  CHECK(cuCtxSynchronize());
}

// STREAMS, each destroyed before its work is done, so that the next may get its handle.
SCENARIO(destroyed_streams) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    CUstream stream = create_stream();
    launch(function, 2 * kMillisecond, stream, kBatchLaunches);
    CHECK(cuStreamDestroy(stream));
  }
  CHECK(cuCtxSynchronize());
}

SCENARIO(slow_and_fast_streams) {
  use_primary_context();
  CUfunction slow = load_kernel("slow");
  CUfunction fast = load_kernel("fast");
  // Here it gets a stop event. No poll could follow the jump of the clock.
  launch(slow, kHour, nullptr);
  launch_batch(fast, create_stream());
  wait_for_test();
  advance_simulated_clock(kHour);
  CHECK(cuCtxSynchronize());
}

// One sight of the kernel still running proves that `synchronise` does not wait for it. The longer
// second try is for a thread that was descheduled all through the first.
template <class Synchronise>
void show_wait(const char* kind, CUfunction function, const Synchronise& synchronise) {
  bool waited = true;
  for (const uint64_t duration_ns : {20 * kMillisecond, 150 * kMillisecond}) {
    launch(function, duration_ns);
    CHECK(synchronise());
    waited = cuStreamQuery(nullptr) != CUDA_ERROR_NOT_READY;
    CHECK(cuCtxSynchronize());
    if (!waited) break;
  }
  std::printf("%s: %s\n", kind, waited ? "waits" : "does not wait");
}

SCENARIO(stream_order) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  CUstream blocking = create_stream(CU_STREAM_DEFAULT);
  CUstream non_blocking = create_stream();
  CUdeviceptr device_byte = 0;
  char host_byte = 0;
  CHECK(cuMemAlloc(&device_byte, 1));
  const auto show = [&](const char* kind, const auto& synchronise) {
    show_wait(kind, function, synchronise);
  };
  const auto launch_and_wait = [&](CUstream stream) {
    launch(function, 0, stream);
    return cuStreamSynchronize(stream);
  };

  show("launch", [&] { return try_launch(function, 0); });
  show("context", [] { return cuCtxSynchronize(); });
  show("null stream", [] { return cuStreamSynchronize(nullptr); });
  show("empty blocking stream", [&] { return cuStreamSynchronize(blocking); });
  show("blocking stream", [&] { return launch_and_wait(blocking); });
  show("non-blocking stream", [&] { return launch_and_wait(non_blocking); });
  show("per-thread stream", [&] { return launch_and_wait(CU_STREAM_PER_THREAD); });
  show("event on null stream", [] { return cuEventSynchronize(record_event(nullptr)); });
  show("event on non-blocking stream",
       [&] { return cuEventSynchronize(record_event(non_blocking)); });
  show("synchronous copy", [&] { return cuMemcpyDtoH(&host_byte, device_byte, 1); });
}

}  // namespace
}  // namespace gtime::programs
