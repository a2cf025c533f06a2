// Streams, threads, devices and modules that end while the shim still refers to them.

#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "support.hpp"

namespace gtime::programs {
namespace {

// Each new stream may get the handle of the last, on either device.
SCENARIO(destroy_streams) {
  for (int round = 0; round < std::stoi(arguments.at(0)); ++round) {
    CHECK(hipSetDevice(round % 2));
    hipStream_t stream = create_stream();
    launch_batch("work", stream);
    CHECK(hipStreamDestroy(stream));
  }
}

// Its stream ends with it.
SCENARIO(end_thread) {
  std::thread([] { launch_batch("work", hipStreamPerThread); }).join();
}

SCENARIO(reset_device) {
  for (int round = 0; round < 2; ++round) {
    launch_batch("work", create_stream());
    launch_batch("other");
    CHECK(hipDeviceReset());
  }
}

SCENARIO(reload_module) {
  for (const char* name : {"work", "other", "work", "other"}) {
    hipModule_t module = load_module();
    hipFunction_t function = function_of(module, name);
    for (int i = 0; i < kBatchLaunches; ++i) CHECK(try_launch(function, kKernelNs));
    CHECK(hipDeviceSynchronize());
    CHECK(hipModuleUnload(module));
  }
}

// HOW: return, _exit, or handler, which launches again from an exit handler.
SCENARIO(exit_with_work_pending) {
  static hipStream_t stream = create_stream();
  if (arguments.at(0) == "handler") std::atexit([] { launch_batch("work", stream); });
  launch("other", 50 * kMillisecond, stream);
  launch_batch("work", stream);
  if (arguments[0] == "_exit") _exit(0);
}

}  // namespace
}  // namespace gtime::programs
