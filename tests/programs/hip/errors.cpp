// What a program sees of errors. The tests compare the output with a run without gtime.

#include <cstdio>

#include "support.hpp"

namespace gtime::programs {
namespace {

void print_last_error(const char* after, hipError_t result) {
  const hipError_t peeked = hipPeekAtLastError();
  const hipError_t taken = hipGetLastError();
  std::printf("%s: %d, peek %d, get %d, get %d\n", after, result, peeked, taken, hipGetLastError());
}

void leave_an_error() { static_cast<void>(hipSetDevice(99)); }

// RELEASE
SCENARIO(last_error) {
  const void* stub = stub_named("work");
  hipFunction_t function = function_of(load_module(), "other");
  hipStream_t stream = create_stream();
  constexpr unsigned kTooManyThreads = 4096;
  // The second round finds all that the shim caches.
  for (int round = 0; round < 2; ++round) {
    print_last_error("bad shape", try_launch(stub, kKernelNs, stream, 1, kTooManyThreads));
    print_last_error("no kernel", try_launch(reinterpret_cast<void*>(leave_an_error), kKernelNs));
    print_last_error("null kernel", try_launch(stub_named(""), kKernelNs));
    print_last_error("no graph", hipGraphLaunch(nullptr, stream));
    // Long enough for the drain thread to be told that it is not ready.
    print_last_error("good launch", try_launch(stub, 10 * kMillisecond, stream));
    sleep_ms(3);
    print_last_error("while it runs", hipSuccess);
    leave_an_error();
    print_last_error("launch after an error", try_launch(stub, kKernelNs));
    leave_an_error();
    print_last_error("module launch after an error", try_launch(function, kKernelNs, stream));
    hipStream_t gone = create_stream();
    CHECK(try_launch(function, kKernelNs, gone));
    leave_an_error();
    print_last_error("stream destroyed", hipStreamDestroy(gone));
    // ROCm 5 crashes on this.
    if (arguments.at(0) != "5") print_last_error("launch on it", try_launch(function, 0, gone));
  }
  print_last_error("reset", hipDeviceReset());
}

// On ROCm 6, a module launch that is captured leaves an earlier error in place.
SCENARIO(last_error_in_capture) {
  hipFunction_t function = function_of(load_module(), "other");
  hipStream_t captured = create_stream();
  hipStream_t running = create_stream();
  CHECK(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
  leave_an_error();
  print_last_error("captured", try_launch(function, kKernelNs, captured));
  leave_an_error();
  print_last_error("beside it", try_launch(function, kKernelNs, running));
  print_last_error("with no error", try_launch(function, kKernelNs, running));
  hipGraph_t graph = nullptr;
  CHECK(hipStreamEndCapture(captured, &graph));
  CHECK(hipDeviceSynchronize());
}

SCENARIO(no_device) { print_last_error("launch", try_launch(stub_named("work"), kKernelNs)); }

}  // namespace
}  // namespace gtime::programs
